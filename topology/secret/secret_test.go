package secret_test

import (
	"testing"

	"github.com/galestream/gale/topology/secret"
)

func TestScrub(t *testing.T) {
	secrets := []string{"", "open ses/ame+é", "open s", "100%41\"sure", "key😀key", "why???>>>"}
	for text, want := range map[string]string{
		`no 100%25 &amp; \u12 \`:                     `no 100%25 &amp; \u12 \`,
		`a open ses/ame+é b open s`:                  `a [secret] b [secret]`,
		`%20?k=open+ses%2Fame%2B%C3%A9&x=%20`:        `%20?k=[secret]&x=%20`,
		`/open%20ses%2fame+%c3%a9/`:                  `/[secret]/`,
		`"open ses\/ame\u002B\u00e9\n"`:              `"[secret]\n"`,
		`<b>open ses&#x2F;ame&#43;&eacute;&lt;</b>`:  `<b>[secret]&lt;</b>`,
		`"100%41\"sure" 100%2541%22sure`:             `"[secret]" [secret]`,
		`key\ud83d\ude00key key\U0001f600key`:        `[secret] [secret]`,
		`d2h5Pz8/Pj4+ d2h5Pz8_Pj4- d2h5Pz8%2FPj4%2B`: `[secret] [secret] [secret]`,
		`OndoeT8/Pz4+Pg== YTp3aHk/Pz8+Pj4=`:          `On[secret]g== YTp[secret]4=`,
	} {
		if got := secret.Scrub(text, secrets); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestIsKey(t *testing.T) {
	for segment, want := range map[string]bool{
		"v2": false, "orders": false, "Accounts": false, "order-items.json": true, "items.json": false, "oauth2": false, "v1beta1": false, "2010-04-01": false,
		"a8Fk2x": true, "bXyzabcd": true, "12345678": true, "onlylowercaseletters": true,
	} {
		if secret.IsKey(segment) != want {
			t.Errorf("%s: want %t", segment, want)
		}
	}
}
