package redact

import (
	"regexp"
	"slices"
	"strings"
)

// This file tells "reading token: permission denied" from "using token: plum".
// Only words can, so a cause has to show itself by them, and all else goes.

var (
	// causeWords start the rest of a message, wherever it stands.
	causeWords = wordSet(`a an the is was has must should and or not to for in flag option argument
		too bad cannot can could unable failed failure error err invalid illegal unexpected unknown unsupported
		expired missing empty required incorrect wrong mismatch malformed unauthorized forbidden denied
		permission access context connection timeout timed dial rpc open read stat get post put eof
		signature authentication status request response resource operation oauth2 x509 tls http`)
	// subjectWords start it after "name: " within a line, if more words follow.
	subjectWords = wordSet(`then if when please see try check ask contact leave enter use only
		account api audience authorization bcrypt certificate claim client code config configmap credentials
		data deadline decryption endpoint expected field file got hash host inappropriate input issuer json jwt key ldap lease length
		lookup name namespace network object path pod pq provider quota rate refresh role scope server service
		serviceaccount session sql upstream user value vault version yaml`)
	// failureWords make invalid_grant the name of an error, and other words a description of one.
	failureWords = wordSet(`error err exception invalid denied expired failed failure unauthorized unauthenticated
		forbidden timeout unavailable unreachable unsupported unknown missing exceeded refused revoked rejected
		backoff killed mismatch`)
	// afterValue follow a value in a message: "token: plum is wrong".
	afterValue = wordSet(`for from with in on at to is was has does did not expired rejected failed invalid`)

	// beforeCause ends where the name starts in a message that goes on with a cause.
	beforeCause = regexp.MustCompile(`(?i)\b(?:(?:failed|unable|failure) to|(?:could|can|did) ?(?:not|n?'t)|(?:error|failed)(?: while| when| on)? \w+ing|unexpected)(?: [\w'-]+){0,5} $`)
	// beforeObject makes the name that of an object, and what follows its state.
	beforeObject = regexp.MustCompile(`(?i)\b(?:pod|deployment|statefulset|daemonset|replicaset|job|cronjob|service|configmap|secret|container|volume)[ /](?:[a-z0-9-]+/)?$`)
	errorCode    = regexp.MustCompile(`^(?:[A-Z]{1,8}-?\d{3,7}: \pL+ |E(?:CONN|TIMED|NO|ACCES|PERM|AI_|HOST|NET)[A-Z]{0,8}(?:[:, ]|$))`)
	denial       = regexp.MustCompile(`(?i)^(?:no_|nosuch|nocred|bad_?(?:req|gate|cred|sig)|too_?many)|not_?(?:found|auth|allowed|ready|valid)`)
	// plainWord may also be a package, such as crypto/bcrypt or asn1.
	plainWord = regexp.MustCompile(`^[A-Za-z][a-z]{1,13}\d?(?:/[a-z]{2,12}\d?)?$`)
	verbForm  = regexp.MustCompile(`^[a-z]{2,}(?:ed|ing|ly)[.!]*$|^ok$`)
)

// startsMessage reports whether s, the rest of the line after the name of f,
// reads as the rest of a sentence and not as a value.
func startsMessage(f field, s string) bool {
	if startsWithCauseWord(s) {
		return true
	}
	if f.ownLine || f.separator != ":" || f.quote != "" || f.tight {
		return false
	}
	first, rest, _ := strings.Cut(s, " ")
	word := strings.TrimRight(first, ":,.;")
	switch {
	case f.kind != password && upper.has(s, 0) && !lower.any(word) && errorCode.MatchString(s):
		return true
	case looksLikePassword(word) || announcesValue(f.lead):
		return false
	case namesError(word):
		return f.kind != password || strings.HasSuffix(first, ":") || beforeCause.MatchString(f.lead) || beforeObject.MatchString(f.lead)
	case rest == "": // A word alone may be the value that failed.
		return false
	case subjectWords[strings.ToLower(word)]:
		return true
	case !plainWord.MatchString(word) && (len(word) > 3 || !digits.all(word)) || unpronounceable.MatchString(word):
		return false
	case strings.Contains(f.name, "-") && beforeObject.MatchString(f.lead):
		return true
	case strings.HasSuffix(first, ":"): // One error wraps another.
		return strings.Contains(rest, " ") && (f.kind != password || strings.Contains(word, "/"))
	}
	return f.kind != password && describesFailure(strings.Fields(strings.ToLower(s))) && beforeCause.MatchString(f.lead)
}

func startsWithCauseWord(s string) bool {
	const longest = len("serviceaccounts")
	end := alnum.skip(s, 0)
	if end > longest || end < len(s) && !spaces[s[end]] && (strings.IndexByte(":,.", s[end]) < 0 || !spaces.has(s, end+1)) {
		return false
	}
	switch word := strings.ToLower(s[:end]); word {
	case "secret", "secrets", "serviceaccounts":
		return strings.HasPrefix(s[end:], ` "`)
	case "token":
		return at(s, end) == ' '
	default:
		return causeWords[word] || settings[word]
	}
}

// announcesValue reports whether lead ends as "with " or "using old " do.
func announcesValue(lead string) bool {
	lead = strings.TrimSuffix(lead, " ")
	return endsWithAny(lead, "with", "using") || endsWithAny(lead[:max(blanks.last(lead), 0)], "with", "using")
}

// namesError reports whether word is such as invalid_grant or AccessDeniedException.
func namesError(word string) bool {
	words := nameWords(word)
	return len(words) > 1 && !strings.Contains(word, "-") &&
		(slices.ContainsFunc(words, func(w string) bool { return failureWords[w] }) || denial.MatchString(word))
}

// describesFailure reports whether words, whose first is unknown, say what went wrong.
func describesFailure(words []string) bool {
	if len(words) < 2 || afterValue[words[1]] || !letters.has(words[1], 0) {
		return false
	}
	return slices.ContainsFunc(words, func(word string) bool {
		word = strings.TrimRight(word, ":,.;")
		return len(word) > 3 && causeWords[word] || failureWords[word] || word == "no" || word == "not" || word == "too" || verbForm.MatchString(word)
	})
}
