package redact

import "slices"

// A rule runs only where one of its triggers occurs, so one pass over the text
// is enough for all of them. A rule with no triggers runs once for each text.
type rule struct {
	// id names the rule in docs/redaction.md and in tests.
	id string
	// triggers are at least three bytes long, and match in any letter case.
	triggers []string
	// match inspects the trigger at i and returns where to go on looking. A
	// rule either reads a bounded stretch or returns the end of what it read,
	// which keeps the whole scan linear.
	match func(sc *scanner, i int) (resume int)
	// crossesStrings is set for a rule that also looks past the closing quote
	// of the string in which its trigger stands. It calls enterString itself.
	crossesStrings bool
	// example marks with «» what the rule hides.
	example string
}

const (
	maxRules = 80
	// maxDepth bounds how many layers of quoting and escaping are undone.
	maxDepth = 4
)

// rules are all the built-in rules. Most come from the tables shapes and commands.
// untriggered are those among them that have no triggers.
var rules, untriggered []rule

// The rules scan decoded text with the rules, so no initializer can set them.
func init() {
	rules = slices.Concat([]rule{
		{"sensitive-name", nameTriggers, (*scanner).named, true, "password=«plum»"},
		{"secret-data", []string{"data"}, (*scanner).secretData, true, "stringData:map[login:«plum»]"},
		{"private-key", []string{"private key"}, (*scanner).keyBlock, true, "«-----BEGIN " + "PRIVATE KEY-----\n" + filler + "»"},
		{"private-key-base64", []string{encodedPEM}, (*scanner).encodedKeyBlock, false, "«" + encodedPEM + "BQUklWQVRFIEtFWS0tLS0t»"},
		{"jwt", []string{"eyJ"}, (*scanner).jwt, false, "«eyJ" + filler + ".eyJ" + filler + ".c2ln»"},
		{"bearer-token", []string{"bearer"}, (*scanner).bearer, false, "sent bearer «plum42plum»"},
		{"basic-auth", []string{"basic "}, (*scanner).basic, false, "sent Basic «YWRhOnBsdW0=»"},
		{"url-password", []string{"://", `:\/\/`}, (*scanner).urlPassword, false, "redis://ada:«plum»@cache"},
		{"mysql-dsn", []string{"@tcp(", "@unix("}, (*scanner).driverPassword, false, "ada:«plum»@tcp(db:3306)/orders"},
		{"sql-identified-by", []string{"identified by "}, (*scanner).identifiedBy, false, "near identified by '«plum»'; a job is identified by 'name'"},
		{"pgbouncer-user", []string{`" "`}, (*scanner).userList, true, `"app" "«plum»"`},
		{"diff", []string{"\n+ ", "@@ -"}, (*scanner).diff, false, " kind: Secret\n data:\n-  a: «plum»\n+  a: «pear»\n type: Opaque"},
		{"url-encoded", []string{"%3A", "%3D", "%253"}, (*scanner).percentEncoded, false, "to=redis%3A%2F%2Fada%3A«plum»%40cache"},
		{"address-password", nil, (*scanner).scanAddresses, false, "PROXY=ada:«plum»@proxy:3128"},
		{"password-file", nil, (*scanner).scanRecords, false, "db:6432:orders:app:«plum»"},
	}, shapeRules(), commandRules())
	indexTriggers()
}
