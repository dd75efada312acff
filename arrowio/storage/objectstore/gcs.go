package objectstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// gcs speaks the JSON API of Google Cloud Storage, with credentials from Google's library.
type gcs struct {
	httpStore
	endpoint string
	emulated bool // An emulator is given no credentials.
	identity lazy[googleIdentity]
}

func newGCS() (service, error) {
	emulator := os.Getenv("STORAGE_EMULATOR_HOST")
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	endpoint, err := parseEndpoint("the endpoint of Cloud Storage",
		cmp.Or(emulator, os.Getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"), "https://storage.googleapis.com"))
	if err != nil {
		return nil, err
	}
	g := &gcs{endpoint: strings.TrimSuffix(endpoint.String(), "/storage/v1"), emulated: emulator != ""}
	g.protocol, g.identity.find = g, g.findIdentity
	g.client, err = newClient("SSL_CERT_FILE")
	return g, err
}

func (g *gcs) prepare(ctx context.Context, _ *Object, request *http.Request, _ []byte) error {
	identity, err := g.identity.get(ctx)
	if err == nil && identity.token != nil && !identity.token.Valid() {
		g.identity.forget()
		identity, err = g.identity.get(ctx)
	}
	if err == nil && identity.token != nil {
		identity.token.SetAuthHeader(request)
	}
	if identity.quotaProject != "" {
		request.Header.Set("X-Goog-User-Project", identity.quotaProject)
	}
	if request.Header.Get("Range") != "" {
		// Otherwise an object that is stored with this encoding is unpacked, and comes whole.
		request.Header.Set("Accept-Encoding", "gzip")
	}
	return err
}

func (g *gcs) explainStatus(_ context.Context, _ *Object, response *http.Response, body []byte) error {
	var reported struct {
		Error struct{ Errors []struct{ Reason string } }
	}
	code := ""
	if json.Unmarshal(body, &reported) == nil && len(reported.Error.Errors) > 0 {
		code = reported.Error.Errors[0].Reason
	}
	access := "Check that the credentials may read and list the bucket"
	if response.Request.Header.Get("Authorization") == "" {
		access = "No credentials were found. " + googleLogin
	}
	err := errorForStatus(response, code, access)
	if errors.Is(err, fs.ErrPermission) {
		g.identity.forget() // The user may well log in, and try again.
	}
	return err
}

func (g *gcs) objects(api string, o *Object) string {
	return g.endpoint + api + "/storage/v1/b/" + o.Root.bucket + "/o"
}

func (g *gcs) download(o *Object) string {
	return g.objects("/download", o) + "/" + url.PathEscape(o.Key) + "?alt=media"
}

func (*gcs) version(header http.Header) string { return header.Get("X-Goog-Generation") }

func (g *gcs) list(ctx context.Context, prefix *Object, deep bool, token string) (page []Object, _ string, _ error) {
	query := url.Values{"prefix": {prefix.Key}, "maxResults": {"1000"}, "fields": {"items(name,size,generation),prefixes,nextPageToken"}}
	if !deep {
		query.Set("delimiter", "/")
	}
	if token != "" {
		query.Set("pageToken", token)
	}
	body, err := g.fetch(ctx, prefix, call{method: http.MethodGet, url: g.objects("", prefix) + "?" + query.Encode()})
	if err != nil {
		return nil, "", err
	}
	var result struct {
		Items []struct {
			Name, Generation string
			Size             int64 `json:",string"`
		}
		Prefixes      []string
		NextPageToken string
	}
	if json.Unmarshal(body, &result) != nil {
		return nil, "", errListing
	}
	for _, item := range result.Items {
		page = append(page, Object{Root: prefix.Root, Key: item.Name, Size: item.Size, Version: item.Generation})
	}
	for _, folder := range result.Prefixes {
		page = append(page, *prefix.At(folder))
	}
	return page, result.NextPageToken, nil
}

func (g *gcs) write(ctx context.Context, o *Object, data []byte) error {
	query := url.Values{"uploadType": {"media"}, "name": {o.Key}}
	_, err := g.fetch(ctx, o, call{method: http.MethodPost, url: g.objects("/upload", o) + "?" + query.Encode(), body: data})
	return err
}
