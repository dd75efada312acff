package objectstore

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// onEC2 starts a private bucket and a metadata server, which gives a role to the requests that
// trouble leaves unanswered.
func onEC2(t *testing.T, trouble func(w http.ResponseWriter, r *http.Request, refusals int32) bool) {
	var refusals atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.Header.Get("Authorization"), "Credential=role/"), r.URL.Path == "/public/a":
			content(w, r)
		case !strings.HasPrefix(r.URL.Path, "/latest/"):
			refusals.Add(1)
			w.WriteHeader(http.StatusForbidden)
		case trouble(w, r, refusals.Load()):
		case strings.HasSuffix(r.URL.Path, "/trainer"):
			_, _ = io.WriteString(w, `{"Code": "Success", "AccessKeyId": "role", "SecretAccessKey": "key", "Expiration": "2999-01-01T00:00:00Z"}`)
		default:
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
			_, _ = io.WriteString(w, "trainer")
		}
	})
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"} {
		t.Setenv(name, "")
		require.NoError(t, os.Unsetenv(name))
	}
	// In this order, the look-up is never on without the mock's address.
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
	t.Setenv("AWS_EC2_METADATA_V1_DISABLED", "true")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "false")
}

func TestASearchForAWSCredentialsThatTimesOutIsMadeAgain(t *testing.T) {
	onEC2(t, func(_ http.ResponseWriter, r *http.Request, refusals int32) bool {
		if refusals == 0 {
			<-r.Context().Done()
		}
		return refusals == 0
	})
	reads(t, "s3://private/a")
}

func TestAnInstanceWithoutARoleReadsPublicBucketsAndIsRefusedByOthers(t *testing.T) {
	var searches atomic.Int32
	onEC2(t, func(w http.ResponseWriter, r *http.Request, _ int32) bool {
		if r.Method == http.MethodGet {
			searches.Add(1)
			http.NotFound(w, r)
		}
		return r.Method == http.MethodGet
	})
	reads(t, "s3://public/a")
	_, err := tail("s3://private/a")
	require.ErrorIs(t, err, fs.ErrPermission)
	require.ErrorContains(t, err, "no credentials were found")
	assert.EqualValues(t, 2, searches.Load())
}

func TestTheQuotaProjectIsSentWithTheMetadataServersToken(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/computeMetadata/v1/instance/service-accounts/default/token":
			_, _ = io.WriteString(w, `{"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}`)
		case r.Header.Get("Authorization") == "Bearer granted" && r.Header.Get("X-Goog-User-Project") == "payer":
			content(w, r)
		default:
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	t.Setenv("NO_GCE_CHECK", "")
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "payer")
	reads(t, "gs://data/a")
}
