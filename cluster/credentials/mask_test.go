package credentials

import "testing"

func TestMaskHidesSecretsHoweverALineCutsThem(t *testing.T) {
	var keys *Keyring
	sealed := [][]byte{nil}
	for _, secret := range []string{"hunter22\n", "r22d2-c3po", "app\n", "7 bytes", `a"<bcdef`, "c2VjcmV0==", "short\na line long enough to mask", " "} {
		sealed = append(sealed, keys.Seal([]byte(secret)))
	}
	mask := keys.Mask(sealed)
	for _, c := range [][3]string{
		{"k", "plain short text", "k=plain short text"},
		{"k", "<hunter22> <hunter22d2-c3po>", "k=<***> <***>"},
		{"k", `["a\"<bcdef"]`, `k=["***"]`},
		{"k", "  a line long enough to mask", "k=  ***"},
		{"hunter22", "1", "***=1"},
		{"applied", "an app of 7 bytes", "applied=an app of 7 bytes"},
		{"app", "app", "app=***"},
		{"c2VjcmV0", "=", "***=***"},
	} {
		if key, value := mask.Pair(c[0], c[1]); key+"="+value != c[2] {
			t.Errorf("%s=%s is shown as %s=%s, want %s", c[0], c[1], key, value, c[2])
		}
	}
}
