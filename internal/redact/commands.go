package redact

import (
	"regexp"
	"strings"
)

// A command takes a password after a flag that does not say so.
type command struct {
	id string
	// programs are the starts of the programs' names, or of a subcommand.
	programs string
	// flags take the value joined to them, after an =, or as the next argument.
	// One that ends in * takes it only joined.
	flags string
	// after, if set, holds the characters that separate a user from the password.
	after   string
	example string
}

var commands = []command{
	{"curl", "curl etcdctl lftp", "-u -U --user --proxy-user", ":,", "curl -sS -u ada:«plum» https://example.com"},
	{"mysql", "mysql mariadb xtrabackup", "-p*", "", "mysqladmin ping -uroot -p«plum»"},
	{"redis-cli", "redis-cli redis-benchmark valkey-cli keydb-cli", "-a AUTH", "", `["redis-cli", "-a", "«plum»", "ping"]`},
	{"login-flag", "login sshpass mongo cqlsh cypher-shell rabbitmqadmin", "-p", "", "docker login -u ada -p «plum» registry.example.com"},
	{"sqlcmd", "sqlcmd bcp osql isql mosquitto_ ipmitool unzip", "-P", "", "sqlcmd -U sa -P '«plum»'"},
	{"ldap-client", "ldap", "-w", "", "ldapsearch -D cn=reader -w «plum»"},
	{"smbclient", "smbclient rpcclient", "-U --user", "%", "smbclient //files/a -U ada%«plum»"},
	{"snmp-client", "snmp", "-c -A -X", "", "snmpwalk -v2c -c «plum» switch"},
	{"openssl", "openssl", "-k -K", "", "openssl enc -d -k «plum»"},
	{"kubectl-literal", "generic", "--from-literal", "=", "kubectl create secret generic db --from-literal=login=«plum»"},
	// Kafka's JAAS configuration lists its users like arguments.
	{"kafka-jaas", "PlainLoginModule DigestLoginModule", "user_*", "=", "PlainLoginModule required\n  user_ada=\"«plum»\";"},
}

func commandRules() []rule {
	var list []rule
	for _, c := range commands {
		flags := strings.Fields(c.flags)
		match := func(sc *scanner, i int) int { return sc.command(c, flags, i) }
		list = append(list, rule{c.id, strings.Fields(c.programs), match, true, c.example})
	}
	return list
}

var (
	// listGap stands between two items of a JSON or YAML list. A container's args go on from its command.
	listGap      = regexp.MustCompile(`^(?:\]?,?\s*"?args"?:\s*(?:\[\s*|- +)|[ \t]*\r?\n[ \t]*- +)`)
	afterProgram = chars(" \t\r\n,]\"'\\")
	// portMapping follows Docker's -p, where a container is named after its program.
	portMapping = regexp.MustCompile(`^[\d.:]*\d:\d{2,5}$`)
	// commandEnd starts what is not an argument.
	commandEnd = chars("|;&]})\r\n")
)

// command reads the arguments of the program whose name has its trigger at i.
func (sc *scanner) command(c command, flags []string, i int) int {
	s := sc.s
	end := nameChars.skip(s, i)
	if !startsWord(s, i) || !afterProgram.has(s, end) || sc.enterString(i) && end != sc.str.end {
		return end
	}
	isValue := false
	for i = end + len(quoteAt(s, end)); ; {
		start, isItem := nextArgument(s, i, c.flags == "user_*")
		if start == i || start == len(s) || commandEnd[s[start]] && !isValue {
			return i
		}
		arg, next := argumentAt(s, start, isItem)
		if i = next; !isValue {
			attached, ok := cutFlag(s[arg.start:arg.end], flags)
			if isValue = ok && attached == ""; isValue || !ok {
				continue
			}
			arg.start = arg.end - len(attached)
		}
		isValue = false
		if sc.passwordArgument(c, arg) && len(flags) == 1 && c.after == "" {
			return i // In "sshpass -p x ssh -p 22", the second is another program's.
		}
	}
}

// nextArgument returns where the argument after i starts, or i if none follows.
func nextArgument(s string, i int, anyLine bool) (start int, isItem bool) {
	start = blanks.skip(s, i)
	switch c := at(s, start); {
	case c == '\\' && lineBreaks.has(s, start+1):
		return spaces.skip(s, start+1), false
	case anyLine:
		return spaces.skip(s, start), false
	case c == ',' && start == i:
		return spaces.skip(s, start+1), false
	case c == ']' || lineBreaks[c] && listGoesOn(s[spaces.skip(s, start):]):
		gap := listGap.FindString(window(s, i, maxGap))
		return i + len(gap), strings.HasSuffix(gap, "- ")
	}
	return start, false
}

func listGoesOn(line string) bool {
	return strings.HasPrefix(line, "- ") || strings.HasPrefix(strings.TrimPrefix(line, `"`), "args")
}

// argumentAt returns the argument at i without its quotes, and its end with them.
func argumentAt(s string, i int, isItem bool) (arg span, next int) {
	if arg, next = quoted(s, i, false); next > i {
		return arg, next
	}
	if isItem {
		next = restOfLine(s, i, false)
	} else if n := strings.IndexAny(window(s, i, maxName), "\"' \t\r\n"); n > 0 && quoteAt(s, i+n) != "" && alnum.has(s, i+n+1) {
		_, next = quoted(s, i+n, false) // -p'two words'
	} else {
		next = wordEnd(s, i)
	}
	return span{start: i, end: max(next, i+1)}, max(next, i+1)
}

// cutFlag reports whether arg starts with one of flags, and returns the value joined to it.
func cutFlag(arg string, flags []string) (attached string, ok bool) {
	for _, flag := range flags {
		flag, onlyJoined := strings.CutSuffix(flag, "*")
		rest, ok := strings.CutPrefix(arg, flag)
		if len(flag) == 2 && !onlyJoined && len(arg) > 2 && len(arg) <= 6 && arg[0] == '-' && letters.all(arg[1:]) && arg[len(arg)-1] == flag[1] {
			return "", true // -sSu
		}
		if ok && (rest != "" || !onlyJoined) && (len(flag) == 2 || onlyJoined || rest == "" || rest[0] == '=') {
			return strings.TrimPrefix(rest, "="), true
		}
	}
	return "", false
}

// passwordArgument adds the password in arg, and reports whether there is one.
func (sc *scanner) passwordArgument(c command, arg span) bool {
	s := sc.s
	unquote := func() {
		if inner, next := quoted(s[:arg.end], arg.start, false); next > arg.start {
			arg = inner
		}
	}
	if unquote(); c.after != "" {
		n := strings.IndexAny(s[arg.start:arg.end], c.after)
		if n < 0 {
			return false
		}
		arg.start += n + 1
		unquote()
	}
	if at(s, arg.start) == '-' && c.after == "" || portMapping.MatchString(s[arg.start:arg.end]) || standInLength(s[arg.start:]) >= arg.end-arg.start {
		return false
	}
	sc.credential(field{kind: password}, arg)
	return true
}
