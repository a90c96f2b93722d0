package conf

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// RedactionRegex hides more settings than Flint's own rules do.
var RedactionRegex = String("spark.redaction.regex", "",
	"A setting whose key or value matches this regular expression is shown as `(redacted)`. Flint also hides "+
		"the settings that it recognises as secrets by itself.").
	Require("a regular expression in Go's syntax", func(pattern string) bool {
		_, err := regexp.Compile(pattern)
		return err == nil
	})

const redacted = "(redacted)"

// Redact returns a setting's value as it may be shown. One with a secret in it is hidden whole,
// since only the program that reads it knows for certain where the secret ends.
func Redact(key, text string) string {
	if isSecretKey(key, text) || RedactText(text) != text {
		return redacted
	}
	return text
}

// redact is Redact with the user's own rule too.
func (s *Settings) redact(key, text string) string {
	if pattern := RedactionRegex.Get(s); pattern != "" && key != RedactionRegex.Name() {
		rule, err := regexp.Compile(pattern)
		if err == nil && (rule.MatchString(key) || rule.MatchString(text)) {
			return redacted
		}
	}
	return Redact(key, text)
}

type keyRules struct{ secret, innocentWords, aboutSecret, quantity *regexp.Regexp }

var secretKeys = sync.OnceValue(func() keyRules {
	return keyRules{
		secret: regexp.MustCompile(`(?i)secret|passw(or)?d|passphrase|token|credential|authorization|` +
			`(access|api|account|private|encryption|signing|license)[._-]?key|[._-](pwd|pass|pw)$`),
		innocentWords: regexp.MustCompile(`(?i)tokeni[sz]|secretar|pullSecrets|\.secretKeyRef\..*|^spark\.kubernetes\.\w+\.secrets\..*`),
		// These say where a secret is kept or how it is used.
		aboutSecret: regexp.MustCompile(`(?i)([._-](file|path|dir|provider|enabled|type|endpoint)|(token|secret|password)file)$`),
		quantity:    regexp.MustCompile(`(?i)tokens|token[._-]?(limit|count|ttl|length)`),
	}
})

func isSecretKey(key, text string) bool {
	rules := secretKeys()
	switch {
	case rules.aboutSecret.MatchString(key):
		return false
	case rules.quantity.MatchString(key) && strings.Trim(text, "0123456789") == "":
		return false
	case strings.HasSuffix(key, ".PWD") && strings.HasPrefix(text, "/"): // the shell's working folder
		return false
	}
	return rules.secret.MatchString(rules.innocentWords.ReplaceAllString(key, ""))
}

// secretForm is one way in which a secret is written within a text.
type secretForm struct {
	// clues are lower-case. A text with none of them is spared the pattern, which is far slower.
	clues []string
	// pattern has the secret as its one group.
	pattern *regexp.Regexp
	// innocent, if set, matches what pattern matches by mistake.
	innocent *regexp.Regexp
}

var secretForms = sync.OnceValue(func() []secretForm {
	const (
		name = `(?:passw(?:or)?d|passphrase|pwd|secret|token|credentials?|signature|` +
			`(?:secret|access|api|account|private)[._-]?key)`
		quoted = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.|'')*'|\{(?:[^}\n]|\}\})*\}`
		start  = `(?:^|[\s"'=(,\[])`
	)
	at := []string{"@"}
	names := []string{"pass", "pwd", "secret", "token", "credential", "sig", "key"}
	form := func(clues []string, pattern, innocent string) secretForm {
		f := secretForm{clues: clues, pattern: regexp.MustCompile(pattern)}
		if innocent != "" {
			f.innocent = regexp.MustCompile(innocent)
		}
		return f
	}
	return []secretForm{
		// postgres://user:password@host, but not https://host:8080/@name
		form(at, `://[^/\s:\[]*:(\S+)@`, `^://[^:@]*:\d+[/?,][^:]*(?::\d+[/?,][^:]*)*@$|^://[^:]*@[^:]*:\d+[/?,][^:]*@$`),
		// https://token@host
		form(at, `https?://([\w-]{20,})@`, ""),
		// Go's MySQL driver: user:password@tcp(host)/database, where nothing is escaped
		form(at, start+`[\w.@-]+:([^\s/:][^\n:]*)@(?:tcp[46]?|unix)\(`, `^\W?\S+\.go:\d`),
		// user:password@host, but not an image's name:tag@sha256:digest
		form(at, start+`[\w.@-]+:([^\s/]\S*|/[^\s/]\S*)@(?:sha\d+:|[\w(/\[])`, `@sha\d+:$|^\W?(?:mailto|sips?|jdbc):|://`),
		// Oracle: user/password@host
		form(at, `jdbc:oracle:\w+:[^\s/@]+/("[^"]*"|\S+)@`, ""),
		form(at, start+`\w+/([^\s/]+)@(?://|\(|[\w.-]+:\d+[/:])`, ""),
		// ODBC, ADO.NET and JDBC: Server=host;Password=pass word;
		form(names, `(?i);\s*[\w.-]*(?:`+name+`)\s*=\s*(`+quoted+`|[^;\n]+)`, ""),
		form(names, `(?i)^(?:password|pwd)\s*=\s*(`+quoted+`|[^;=\n]+);`, ""),
		// a URL's query
		form(names, `(?i)[?&](?:[\w.-]*(?:`+name+`|_pass)|pass|sig|key)=([^&\s"]+)`, ""),
		// libpq, JAAS, flags and environments: password=secret, but not the shell's PWD=/folder
		form(names, `(?i)(?:^|[^\w.?&;-])[\w.-]*`+name+`\s*=\s*(`+quoted+`|[^\s=]\S*)`, `^\W?(?:OLD)?PWD=/|=\s*\(redacted\)`),
		// JSON, and a struct as Go prints it
		form(names, `(?i)`+name+`\\?["']\s*:\s*(`+quoted+`|\\"[^"]*\\")`, ""),
		form(names, `\b\w*(?:Passw(?:or)?d|Secret|SecretAccessKey):(`+quoted+`|[^\s}]+)`, ""),
		// YAML, and a header such as X-Auth-Token, but not "invalid token: unexpected EOF"
		form(names, `(?im)(?:^|[{,])[ \t]*[\w.-]*`+name+`:[ \t]+(`+quoted+`|[^\s,}]+)`, ""),
		// --password secret
		form(names, `(?i)(?:^|\s)--?[\w.-]*(?:password|passwd|secret|token|api-?key) +(`+quoted+`|[^\s-]\S*)`, ""),
		// HTTP's header
		form([]string{"authorization"}, `(?i)authorization["']?\s*[:=]\s*["'\[]*(?:basic|bearer|token) +([\w.~+/=-]+)`, ""),
		form([]string{"bearer "}, `Bearer ([\w.~+/=-]{16,})`, ""),
		form([]string{"private key-"}, `PRIVATE KEY-----([\s\w+/=:,\\]{16,})`, ""),
	}
})

// RedactText hides the passwords in a message, a name or a command line, and keeps the rest.
func RedactText(text string) string {
	if !strings.ContainsAny(text, "@=:-") && !strings.Contains(text, "Bearer ") {
		return text
	}
	lower := strings.ToLower(text)
	for _, form := range secretForms() {
		if slices.ContainsFunc(form.clues, func(clue string) bool { return strings.Contains(lower, clue) }) {
			text = form.hide(text)
		}
	}
	return text
}

func (f secretForm) hide(text string) string {
	var shown strings.Builder
	done := 0
	for _, match := range f.pattern.FindAllStringSubmatchIndex(text, -1) {
		if f.innocent != nil && f.innocent.MatchString(text[match[0]:match[1]]) {
			continue
		}
		shown.WriteString(text[done:match[2]])
		shown.WriteString(redacted)
		done = match[3]
	}
	return shown.String() + text[done:]
}
