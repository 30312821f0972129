package redact

import (
	"iter"
	"maps"
	"strings"
)

// This file tells words from generated text.

var (
	// productWords name software and protocols. Many are not spelled like English.
	productWords = wordSet(`amqp amqps argocd aws cassandra clickhouse cockroach consul coredns cpu css db dns docker
		elastic elasticsearch etcd gcp github gitlab golang grafana grpc haproxy influxdb ipv istio jdbc jdk jvm kafka
		keycloak kube kubectl kubernetes ldap linux localhost mariadb memcached minio mongo mongodb mqtt mssql mysql mysqld
		hba nats nginx npm nxdomain odbc oom opensearch oracle pgbouncer php postgres postgresql prometheus psql psycopg
		rabbit rabbitmq redis smtp sqlalchemy sqlite sqlserver ssh ssl svc tcp udp valkey wordpress www https zookeeper`)
	// generalWords are common in errors, identifiers and settings.
	generalWords = wordSet(`administrator already application argument async back balance begin bin broken buffer cache call cancel
		canceled cancelled class closed cluster cmd connect connections content crash create created database debug
		default delete demo development device disk eof example exists external failing fatal fetch find found gateway
		guest handle handler health id image index init insert internal io lib list live load local lock log login loop
		main master memory metrics monitoring no node null of off on operator out panic parse pkg pointer pool
		precondition process production proxy public pull range reader ready remote retry root run runtime select
		send socket src staging start stop stream system table testing thread tmp update username usr warning webhook
		weekday worker write writer lookup`)
	// credentialWords are ordinary by themselves, but people build passwords from them.
	credentialWords = wordSet("password passwd secret secrets token")

	// vocabulary holds the words that logs and manifests are full of.
	vocabulary = union(productWords, generalWords, causeWords, subjectWords, failureWords, attributes, settings)
)

func union(sets ...map[string]bool) map[string]bool {
	all := map[string]bool{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

// isCommonWord reports whether s is so common that hiding it everywhere would ruin other text.
func isCommonWord(s string) bool {
	s = strings.ToLower(s)
	return vocabulary[s] || credentialWords[s]
}

// letterPairs says how likely one letter is to follow another in English. Row a, column b holds
// 6 + log2(26 * P(b follows a)), rounded and kept between 0 and 9, so 6 is as likely as by chance.
// The pairs were counted in the distinct words of the comments in Go's standard library.
var letterPairs = [26]string{
	"06760350604868060878552241", // a
	"85438010742931740675731050", // b
	"80528037607621823648620040", // c
	"61369232930632621673742041", // d
	"63785552301668354886354620", // e
	"71348710900722820756701060", // f
	"71419267700657730864730032", // g
	"91139100800354810646602050", // h
	"65766560002669751577060306", // i
	"72259222222222852272922222", // j
	"64449450803556553485404050", // k
	"83358320803822730156541080", // l
	"86329111803362780062700020", // m
	"73777583714435642378453030", // n
	"45763452504679560866766320", // o
	"80338225701720770867601030", // p
	"11111111111111111444911111", // q
	"83559441805465740676543050", // r
	"61618427804541662178704050", // s
	"70429216900531630775502060", // t
	"66646550600778460777000302", // u
	"80029200800000620030220030", // v
	"82238007802407820863000400", // w
	"70708034800000490508350030", // x
	"35636033800577690486006005", // y
	"80059000700500600000000055", // z
}

// spellingScore is positive for letters that are more likely English than random.
func spellingScore(word string) (score int) {
	for i := 1; i < len(word); i++ {
		score += int(letterPairs[word[i-1]|0x20-'a'][word[i]|0x20-'a']) - '6'
	}
	return score
}

// isWord reports whether s, which consists of letters, reads as one word or as several run together.
// The longer it is, the better it must score.
func isWord(s string) bool {
	return len(s) >= 3 && (spellingScore(s) >= max(len(s)-10, -2) || len(s) <= 16 && isCommonWord(s))
}

// humps yields the words of an identifier in camel case: OOMKilled is OOM and Killed.
func humps(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for start := 0; start < len(s); {
			end := upper.skip(s, start)
			if end-start > 1 && lower.has(s, end) && lower.has(s, end+1) {
				end-- // The last capital starts the next word.
			} else {
				end = lower.skip(s, end)
			}
			if !yield(s[start:end]) {
				return
			}
			start = end
		}
	}
}

var domains = wordSet("com net org io dev app cloud ai co de uk eu fr us edu gov svc local internal example test lan corp")

// isHostName reports whether s is a name in lower case that ends in a well-known domain.
func isHostName(s string) bool {
	dot := strings.LastIndexByte(s, '.')
	return dot > 0 && domains[s[dot+1:]] && hostChars.all(s)
}

var hostChars = chars(lowerChars + digitChars + ".-")
