package credentials

import "testing"

func TestMaskHidesSecretsHoweverALineCutsThem(t *testing.T) {
	var keys *Keyring
	sealed := [][]byte{nil}
	for _, secret := range []string{"hunter2\n", "r2d2", `a"<b`, "c2VjcmV0==", "short\na line long enough to mask", " "} {
		sealed = append(sealed, keys.Seal([]byte(secret)))
	}
	mask := keys.Mask(sealed)
	for _, c := range [][3]string{
		{"k", "plain short text", "k=plain short text"},
		{"k", "<hunter2> <hunter2d2>", "k=<***> <***>"},
		{"k", `["a\"<b"]`, `k=["***"]`},
		{"k", "  a line long enough to mask", "k=  ***"},
		{"hunter2", "1", "***=1"},
		{"c2VjcmV0", "=", "***=***"},
	} {
		if key, value := mask.Pair(c[0], c[1]); key+"="+value != c[2] {
			t.Errorf("%s=%s is shown as %s=%s, want %s", c[0], c[1], key, value, c[2])
		}
	}
}
