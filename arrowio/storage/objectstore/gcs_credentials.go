package objectstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// A googleIdentity has no token if no credentials were found, which a public bucket allows.
type googleIdentity struct {
	token        *oauth2.Token
	quotaProject string
}

const googleScope = "https://www.googleapis.com/auth/cloud-platform"

const googleLogin = "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`"

// findIdentity tries the three places of Google's application default credentials in turn. Google's packages
// read the file, ask the metadata server and fetch the token. Their own search is not used: it ignores
// NO_GCE_CHECK and CLOUDSDK_CONFIG, and cannot be given a deadline.
func (g *gcs) findIdentity() (identity googleIdentity, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), credentialsTimeout)
	defer cancel()
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: g.client.Transport, Timeout: credentialsTimeout})
	home, _ := os.UserHomeDir()
	named := os.Getenv("GOOGLE_APPLICATION_CREDENTIALS")
	path := cmp.Or(named, filepath.Join(cmp.Or(os.Getenv("CLOUDSDK_CONFIG"), filepath.Join(home, ".config", "gcloud")),
		"application_default_credentials.json"))
	var source oauth2.TokenSource
	switch text, err := os.ReadFile(path); {
	case g.emulated:
		return identity, nil
	case err == nil:
		var file struct {
			Type         google.CredentialsType
			QuotaProject string `json:"quota_project_id"`
		}
		_ = json.Unmarshal(text, &file)
		credentials, err := google.CredentialsFromJSONWithType(ctx, text, file.Type, googleScope)
		if err != nil { // It may quote the file.
			return identity, newError(nil, "%s does not hold Google credentials. %s", path, googleLogin)
		}
		source, identity.quotaProject = credentials.TokenSource, cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), file.QuotaProject)
	case named != "" || !errors.Is(err, fs.ErrNotExist):
		return identity, newError(nil, "the Google credentials cannot be read (%s). %s", err, googleLogin)
	case envFlag("NO_GCE_CHECK") || !metadata.OnGCEWithContext(ctx):
		return identity, nil
	default:
		source, identity.quotaProject = google.ComputeTokenSource(""), os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT")
	}
	var refused *oauth2.RetrieveError
	switch identity.token, err = source.Token(); {
	case err == nil:
		return identity, nil
	case errors.As(err, &refused) && refused.Response.StatusCode < 500 && refused.Response.StatusCode != http.StatusTooManyRequests:
		return identity, newError(fs.ErrPermission, "the Google credentials were refused with status %d. %s", refused.Response.StatusCode, googleLogin)
	case refused != nil:
		return identity, transientError{cause: fmt.Sprintf("the server of Google's tokens answered %d", refused.Response.StatusCode)}
	}
	return identity, transientError{cause: fmt.Sprintf("no Google token could be had: %.300s", err), unreachable: true}
}
