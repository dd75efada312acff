package objectstore

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const text = "0123456789"

func content(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
}

// serve starts a server, and leaves both vendors' libraries no other address.
func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_S3": "", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key",
		"AWS_PROFILE": "", "AWS_REGION": "us-east-1", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true", "STORAGE_EMULATOR_HOST": "", "CLOUDSDK_CONFIG": t.TempDir(),
		"GOOGLE_APPLICATION_CREDENTIALS": "", "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE": server.URL + "/storage/v1/",
	} {
		t.Setenv(name, value)
	}
	return server
}

func write(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

// tail reads all but the first three bytes.
func tail(location string) (string, error) {
	o, err := Parse(location)
	if err == nil {
		err = o.Stat(context.Background())
	}
	if err != nil {
		return "", err
	}
	p := make([]byte, o.Size-3)
	err = o.Read(context.Background(), p, 3)
	return string(p), err
}

func reads(t *testing.T, location string) {
	t.Helper()
	got, err := tail(location)
	require.NoError(t, err)
	require.Equal(t, text[3:], got)
}

func TestSecretsAreLeftOutOfURLs(t *testing.T) {
	for location, public := range map[string]string{
		"https://token@host/a%20b?sig=1#x":      "https://host/a b",
		"http://u:p@ss@host:80/a":               "http://host:80/a",
		"s3://bucket/a?.tar":                    "s3://bucket/a?.tar",
		"abfs://container@account/a?.tar?sig=1": "abfs://container@account/a?.tar",
		"zip://*.csv::ftp://u:p@host/a.zip":     "zip://*.csv",
		"simplecache::sftp://u:p@host/a":        "simplecache::sftp://host/a",
		"/local/a?b=c":                          "/local/a?b=c",
	} {
		assert.Equal(t, public, Public(location))
	}
	assert.Equal(t, Unsigned("https://h/a?id=1&X-Amz-Signature=1&se=1"), Unsigned("https://u:p@h/a?id=1&X-Amz-Signature=2&se=2"))
	assert.NotEqual(t, Unsigned("https://h/a?id=1"), Unsigned("https://h/a?id=2"))
	assert.NotEqual(t, Unsigned("https://h/a?st=CA"), Unsigned("https://h/a?st=NY"))
	for _, location := range []string{"s3://id:hunter2/x@bucket/a", "https://u:hunter2/x@host/a"} {
		_, err := Parse(location)
		require.ErrorContains(t, err, "is not valid")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// It only builds URLs.
func TestABucketsURLFollowsAmazonsRules(t *testing.T) {
	for want, region := range map[string]string{
		"https://data.s3.eu-west-1.amazonaws.com/a%20b/%2B":     "eu-west-1",
		"https://data.s3.cn-north-1.amazonaws.com.cn/a%20b/%2B": "cn-north-1",
	} {
		assert.Equal(t, want, (&s3{region: region}).download(split("s3://data/a b/+")))
	}
	assert.Equal(t, "https://s3.eu-west-1.amazonaws.com/my.data", (&s3{region: "eu-west-1"}).bucketURL("my.data"))
	endpoint, err := parseEndpoint("", "https://store.example/")
	require.NoError(t, err)
	assert.Equal(t, "https://data.store.example", (&s3{endpoint: endpoint, virtual: true}).bucketURL("data"))
}

func TestABucketIsFollowedToItsRegion(t *testing.T) {
	var misdirected atomic.Int32
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/s3/") {
			content(w, r)
			return
		}
		misdirected.Add(1)
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		w.WriteHeader(http.StatusMovedPermanently)
	})
	reads(t, "s3://data/a")
	assert.EqualValues(t, 1, misdirected.Load())
}

func TestAProfileNamesTheEndpointAndIsReadAgainWhenItsTokenExpires(t *testing.T) {
	var path atomic.Value
	var server *httptest.Server
	profile := func(token string) []byte {
		return fmt.Appendf(nil, "[default]\naws_access_key_id = id\naws_secret_access_key = key\naws_session_token = %s\n"+
			"services = own\n[services own]\ns3 =\n  endpoint_url = %s/own\n", token, server.URL)
	}
	server = serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/own/data/a", r.URL.Path)
		if r.Header.Get("X-Amz-Security-Token") == "new" {
			content(w, r)
			return
		}
		assert.NoError(t, os.WriteFile(path.Load().(string), profile("new"), 0o600))
		http.Error(w, "<Error><Code>ExpiredToken</Code></Error>", http.StatusBadRequest)
	})
	path.Store(write(t, profile("old")))
	t.Setenv("AWS_CONFIG_FILE", path.Load().(string))
	for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		t.Setenv(name, "")
		require.NoError(t, os.Unsetenv(name))
	}
	o, err := Parse("s3://data/a")
	require.NoError(t, err)
	// Known before any request, so that a fault here cannot send one to Amazon.
	require.Equal(t, server.URL+"/own/data/a", o.Root.service.(*s3).download(o))
	reads(t, "s3://data/a")
}

func TestGoogleCredentialsAreExchangedForATokenThatIsKept(t *testing.T) {
	var issued atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token" && r.FormValue("refresh_token") == "hunter2":
			issued.Add(1)
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}`)
		case r.URL.Path == "/token":
			http.Error(w, r.FormValue("refresh_token"), http.StatusBadRequest)
		case r.Header.Get("Authorization") == "Bearer granted" && r.RequestURI == "/download/storage/v1/b/data/o/a%2Fb?alt=media":
			content(w, r)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	logIn := func(token string) {
		file, _ := json.Marshal(map[string]string{"type": "authorized_user", "client_id": "a", "client_secret": "b",
			"refresh_token": token, "token_uri": server.URL + "/token"})
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", write(t, file))
	}
	_, err := tail("gs://data/a/b")
	require.ErrorContains(t, err, "No credentials were found")
	logIn("hunter2")
	reads(t, "gs://data/a/b")
	assert.EqualValues(t, 1, issued.Load())
	logIn("opensesame")
	_, err = tail("gs://data/a/b")
	require.ErrorIs(t, err, fs.ErrPermission)
	assert.NotContains(t, err.Error(), "opensesame")
}

func TestHTTPSNeedsATrustedCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(content))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := tail(server.URL + "/a")
	require.ErrorContains(t, err, "SSL_CERT_FILE")
	t.Setenv("SSL_CERT_FILE", write(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	reads(t, server.URL+"/a")
}

func TestARedirectPassesOnNoQuery(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/a":
			http.Redirect(w, r, "/b", http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop?sig=hunter2", http.StatusFound)
		default:
			assert.NotContains(t, fmt.Sprint(r.Header), "hunter2")
			content(w, r)
		}
	})
	reads(t, server.URL+"/a?sig=hunter2")
	_, err := tail(server.URL + "/loop")
	require.ErrorContains(t, err, "redirects in a loop")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestOddAnswersGiveTheRightBytesOrAnError(t *testing.T) {
	var calls atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		first := r.Header.Get("Range") == "bytes=0-0"
		switch {
		case r.URL.Path == "/unsized":
			w.(http.Flusher).Flush()
			_, _ = io.WriteString(w, text)
		case r.URL.Path == "/throttled" && calls.Add(1) == 1:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.Path == "/forgetful" && !first:
			_, _ = io.WriteString(w, text)
		case r.URL.Path == "/stingy":
			start, _, _ := strings.Cut(r.Header.Get("Range")[len("bytes="):], "-")
			r.Header.Set("Range", "bytes="+start+"-"+start)
			content(w, r)
		case r.URL.Path == "/wrong" && !first:
			r.Header.Set("Range", "bytes=4-9")
			content(w, r)
		default:
			content(w, r)
		}
	})
	for _, path := range []string{"/unsized", "/throttled", "/forgetful", "/stingy"} {
		reads(t, server.URL+path)
	}
	_, err := tail(server.URL + "/wrong")
	require.ErrorContains(t, err, "another range")
	assert.Equal(t, 7*time.Second, askedWait(http.Header{"Retry-After": {"7"}}))
}
