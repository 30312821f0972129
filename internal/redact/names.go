package redact

import (
	"slices"
	"strings"
)

// kind is what a name says about its value.
type kind int

const (
	harmless kind = iota
	// password: any value is one.
	password
	// token: any value is one, but the word also turns up in messages and counters.
	token
	// ambiguous: the value may as well be a setting, such as auth: kubernetes.
	ambiguous
	// related: the name only has to do with credentials, as a plural does.
	related
	// key: most keys are those of maps, caches and labels.
	key
	// authorization: the value is a scheme and a credential.
	authorization
	// cookie: the value is a list of pairs, or one credential.
	cookie
	// secretData: the value stands in the data of a Secret.
	secretData
)

// endings classifies a name by its end, in lower case and without separators.
// The longest ending counts. One that starts with _ must be a word of its own.
var endings = []struct {
	kind           kind
	words, example string
}{
	{password, `password passwords passwd passphrase passcode passwort kennwort passwordhash passworddigest
		requirepass masterauth storepass keypass bindpw rootpw bindcredential securitycredentials authuserinfo
		erlangcookie _setcookie authtok mnemonic seedphrase snmpcommunity rocommunity rwcommunity`, "PGPASSWORD=«7»"},
	{token, `pass pwd pw psw secret token apikey apikeys accesskey secretkey privatekey accountkey encryptionkey
		signingkey masterkey licensekey authkey sharedkey sessionkey subscriptionkey appkey hmackey psk _pin`, "apiKey: «plum»"},
	{ambiguous, `auth credential credentials creds clientkey sig amzsignature googsignature salt pepper`, "auth=«plum42x» auth=ldap"},
	{related, `secrets tokens`, "tokens: [«plum42x», reader]"},
	{key, `key keys secretid jsessionid phpsessid encrypt license hmac _jwt _pat`, "MAPS_KEY=«" + filler + "» SORT_BY_KEY=date"},
	{authorization, `authorization`, "Authorization: Token «plum»"},
	{cookie, `cookie cookies`, "Cookie: «a=b; c=d»"},
	{harmless, `bypass compass surpass multipass proxypass cgipass uwsgipass grpcpass memcachedpass oldpwd
		pagetoken nexttoken continuetoken continuationtoken existingsecret pullsecret pullsecrets sealedsecret externalsecret
		publickey publickeys pubkey hostkey authorizedkeys gpgkey sitekey cachekey idempotencykey partitionkey
		sortkey rowkey objectkey groupkey dedupkey lockkey messagekey`, "cacheKey=" + filler},
}

// nameTriggers has a part of every ending that is not harmless.
var nameTriggers = append(strings.Fields(`pass pwd psw psk secret token key cred auth cookie sig salt pepper nnwort munity
	jsessionid phpsessid ypt cense hmac jwt mnemonic phrase _pin _pat _pw pw= pw: pw" pw' pw_ pw>`), "pw ", "pw\t")

var (
	// qualifiers may follow an ending without changing its sense: SECRET_KEY_BASE.
	qualifiers = strings.Fields(`value values data base b plain plaintext raw string confirm confirmation old new current
		previous prod production staging dev test admin root primary secondary readonly ro rw replica`)

	// attributes end a name that says something about a credential, and holds none.
	attributes = wordSet(`name names namespace namespaces ref refs reference id ids uid arn kind type types class version
		file files filename path paths dir directory location mount volume store source provider backend engine
		url uri endpoint host hosts port address addr domain server service image tag from selector label labels annotations
		ttl timeout expiry expires expiration lifetime age interval period duration time at date seconds minutes hours days ms
		length len size count total limit min max bytes bits rounds iterations cost usage used
		mode method methods format encoding encoder encryption algorithm alg scheme strategy policy pattern regex rules
		header field param parameter attribute property prefix suffix env var variable command cmd stdin query sql template
		enabled required optional status state error errors reason message description title help hint prompt placeholder
		reset change changed updated expired check checks attempts failures retries history strength complexity
		issuer audience scope scopes role roles owner email hash digest checksum fingerprint sha
		go py js ts rb java php sh yaml yml json toml xml conf properties html`)
)

type ending struct {
	word string
	kind kind
}

// endingsByTail holds the endings under their last two letters, longest first.
var endingsByTail = func() (index [26][26][]ending) {
	for _, row := range endings {
		for word := range strings.FieldsSeq(row.words) {
			list := &index[word[len(word)-2]-'a'][word[len(word)-1]-'a']
			*list = append(*list, ending{word, row.kind})
			slices.SortStableFunc(*list, func(a, b ending) int { return len(b.word) - len(a.word) })
		}
	}
	return index
}()

// kindOf is classify with a memory.
func (sc *scanner) kindOf(name string) kind {
	const maxRemembered = 512
	k, known := sc.kinds[name]
	if !known {
		if len(sc.kinds) == maxRemembered {
			clear(sc.kinds)
		}
		k = classify(name)
		sc.kinds[strings.Clone(name)] = k
	}
	return k
}

// classify goes by the last ending in name, and by the words that follow it.
func classify(name string) kind {
	words := nameWords(name)
	squeezed := make([]byte, 0, maxName)
	for _, word := range words {
		squeezed = append(squeezed, word...)
	}
	for n := len(words); n > 0 && len(squeezed) >= 2; n-- {
		for _, e := range endingsByTail[squeezed[len(squeezed)-2]-'a'][squeezed[len(squeezed)-1]-'a'] {
			if string(squeezed[max(len(squeezed)-len(e.word), 0):]) == e.word || e.word[0] == '_' && e.word[1:] == words[n-1] {
				return e.kind.followedBy(words[n:], !lower.any(name) || strings.Contains(name, "_"))
			}
		}
		squeezed = squeezed[:len(squeezed)-len(words[n-1])]
	}
	// In SECRETKEYBASE, nothing marks where the qualifier starts.
	last := lastWord(name)
	for _, qualifier := range qualifiers {
		if len(last) > len(qualifier) && last[len(last)-1] == qualifier[len(qualifier)-1] && strings.HasSuffix(last, qualifier) {
			return classify(strings.TrimSuffix(strings.Join(words, "_"), qualifier))
		}
	}
	return harmless
}

// followedBy returns what is left of k when more words follow its ending.
func (k kind) followedBy(words []string, isVariable bool) kind {
	switch {
	case !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(qualifiers, word) }):
		return k
	case attributes[words[len(words)-1]]:
		return harmless
	case k == password && isVariable: // DB_PASSWORD_REPORTS
		return token
	case k == password || k == token: // apiKeyWeather, but also passwordReset
		return related
	case k == key:
		return key
	}
	return harmless
}

// nameWords splits a name at separators, digits and the humps of camel case,
// and returns its words in lower case: DBPassword_2 is "db" and "password".
func nameWords(name string) []string {
	words := make([]string, 0, 4)
	for run := range letters.runs(name) {
		for word := range humps(run) {
			words = append(words, strings.ToLower(word))
		}
	}
	return words
}

// lastWord returns the last of nameWords, or "".
func lastWord(name string) string {
	if words := nameWords(name); len(words) > 0 {
		return words[len(words)-1]
	}
	return ""
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
