package conf

import (
	"strings"
	"testing"
)

func TestPasswordsAreHiddenInEveryFormOfConnectionString(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://u:hunter2@db:5432/x":                       "postgres://u:#@db:5432/x",
		"postgres://u:hun/ter@2@db/x":                          "postgres://u:#@db/x",
		"postgres://u@server:hunter2@db/x":                     "postgres://u@server:#@db/x",
		"postgres://u:12345@db/x":                              "postgres://u:#@db/x",
		"redis://:hunter2@cache:6379":                          "redis://:#@cache:6379",
		"mongodb://u:hunter2@a:1,b:2/x?w=1":                    "mongodb://u:#@a:1,b:2/x?w=1",
		"s3a://AKIA:hun/ter+2@bucket/key":                      "s3a://AKIA:#@bucket/key",
		"https://abcdefghij_0123456789@git.test/x":             "https://#@git.test/x",
		"u:hunter2@tcp(db)/x":                                  "u:#@tcp(db)/x",
		"Count at main.go:22 failed: u:hun:ter2@tcp(db)/x":     "Count at main.go:22 failed: u:#@tcp(db)/x",
		"u:hun ter@2@tcp(db:3306)/x":                           "u:#@tcp(db:3306)/x",
		"u:hunter2@unix(/run/my.sock)/x":                       "u:#@unix(/run/my.sock)/x",
		"u:hunter2@/x":                                         "u:#@/x",
		"u:hunter2@account/db/schema":                          "u:#@account/db/schema",
		"jdbc:oracle:thin:scott/hunter2@db:1521:orcl":          "jdbc:oracle:thin:scott/#@db:1521:orcl",
		"scott/hunter2@//db/orcl":                              "scott/#@//db/orcl",
		"scott/hunter2@db:1521/orcl":                           "scott/#@db:1521/orcl",
		"host=db password=hunter2 user=u":                      "host=db password=# user=u",
		`host=db password = 'hun ter\'2' user=u`:               "host=db password = # user=u",
		"Server=db;Uid=u;Pwd=hun ter2;Database=x":              "Server=db;Uid=u;Pwd=#;Database=x",
		"Password=hun ter2;Server=db":                          "Password=#;Server=db",
		"Driver={SQL};PWD={hun;ter}}2};UID=u":                  "Driver={SQL};PWD=#;UID=u",
		"jdbc:sqlserver://db;user=u;password=hunter2":          "jdbc:sqlserver://db;user=u;password=#",
		"jdbc:mysql://db/x?user=u&password=hunter2&ssl=true":   "jdbc:mysql://db/x?user=u&password=#&ssl=true",
		"file:x.db?_auth_user=u&_auth_pass=hunter2":            "file:x.db?_auth_user=u&_auth_pass=#",
		"AccountName=a;AccountKey=aHVudGVyMg==;Suffix=b":       "AccountName=a;AccountKey=#;Suffix=b",
		"https://a.test/b?sv=1&sig=hunter2":                    "https://a.test/b?sv=1&sig=#",
		"https://a.test/b?X-Amz-Signature=hunter2&x=1":         "https://a.test/b?X-Amz-Signature=#&x=1",
		"cache:6379,password=hunter2":                          "cache:6379,password=#",
		`Plain required username="u" password="hun ter2";`:     `Plain required username="u" password=#;`,
		`{"user": "u", "password": "hun\"ter2"}`:               `{"user": "u", "password": #}`,
		"{User:u Password:hunter2 Host:db}":                    "{User:u Password:# Host:db}",
		"user: u\n  password: hunter2\nhost: db":               "user: u\n  password: #\nhost: db",
		"{user: u, password: 'hun ter2'}":                      "{user: u, password: #}",
		"X-Auth-Token: hunter2":                                "X-Auth-Token: #",
		"-Ddb.password=hunter2 -Xmx1g":                         "-Ddb.password=# -Xmx1g",
		"load --db-password hunter2 --fast":                    "load --db-password # --fast",
		"Authorization: Basic aHVudGVyMg==":                    "Authorization: Basic #",
		`task 3 failed: open "u:hunter2@tcp(db)/x": no route`:  `task 3 failed: open "u:#@tcp(db)/x": no route`,
		"-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\n-----": "-----BEGIN PRIVATE KEY-----#-----",
	} {
		want = strings.ReplaceAll(want, "#", redacted)
		if got := RedactText(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
		if again := RedactText(want); again != want {
			t.Errorf("%s: a second pass gave %s", want, again)
		}
		if got := Redact("spark.executorEnv.DSN", text); got != redacted {
			t.Errorf("%s: the setting is shown as %s", text, got)
		}
	}
}

func TestHarmlessValuesAreShown(t *testing.T) {
	for _, text := range []string{
		"tokenize-docs", "password-audit", "secret santa", "reset credentials, daily", "tokenizer=bpe",
		"postgres://u@db:5432/x?sslmode=require", "https://a.test:8080/@name", "http://[::1]:80/a@b",
		"abfss://box@account.test/a", "s3a://bucket/to=a@b.test/", "git@git.test:team/repo.git", "mailto:ops@a.test",
		"registry.test:5000/app:1.2@sha256:0abc", "app:1.2@sha256:0abc", "team/repo@v1", "u@tcp(db:3306)/x",
		"PWD=/home/u", "main.go:22 cannot reach u@tcp(db)/x", "invalid token: unexpected EOF", "password authentication failed for user u",
		"/go/pkg/mod/a.test/b@v1.2.3/c.go:12 +0x1d", "spark://a:7077,b:7077", "--password-file /run/pw",
	} {
		if got := Redact("spark.app.name", text); got != text {
			t.Errorf("%s is shown as %s", text, RedactText(text))
		}
	}
}

func TestKeysThatNameASecret(t *testing.T) {
	for key, hidden := range map[string]bool{
		"flint.ui.token": true, "spark.authenticate.secret": true, "spark.hadoop.fs.s3a.access.key": true,
		"spark.hadoop.fs.s3a.encryption.key": true, "spark.ssl.keyPassword": true, "spark.executorEnv.PGPASSWORD": true,
		"spark.executorEnv.MYSQL_PWD": true, "spark.executorEnv.DB_PASS": true, "spark.executorEnv.OPENAI_API_KEY": true,
		"spark.executorEnv.TOKENIZER_TOKEN": true, "spark.hadoop.fs.azure.account.key.a": true,

		"spark.executorEnv.TOKENIZER": false, "spark.executorEnv.MAX_TOKENS": false, "spark.executorEnv.SORT_KEY": false,
		"spark.executorEnv.BYPASS": false, "spark.authenticate.secret.file": false,
		"spark.hadoop.fs.s3a.aws.credentials.provider": false, "spark.kubernetes.container.image.pullSecrets": false,
	} {
		if got := Redact(key, "123"); (got == redacted) != hidden {
			t.Errorf("%s is shown as %s", key, got)
		}
	}
}

func TestAUsersOwnRuleHidesMore(t *testing.T) {
	s, err := New(Layer{Values: map[string]string{
		"spark.redaction.regex": "(?i)pin", "spark.executorEnv.PIN": "1", "flint.ui.token": "2", "spark.app.name": "3",
	}})
	if err != nil {
		t.Fatal(err)
	}
	var values []string
	for _, shown := range s.Show(false) {
		values = append(values, shown.Value)
	}
	if got := strings.Join(values, " "); got != "(redacted) 3 (redacted) (?i)pin" {
		t.Errorf("got %s", got)
	}
}

func TestABadValueIsNotQuotedWithItsPassword(t *testing.T) {
	for _, key := range []string{"spark.master", "spark.ui.port", "spark.executor.memory"} {
		_, err := New(Layer{Values: map[string]string{key: "db://u:hunter2@db"}})
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
