package objectstore

import (
	"cmp"
	"context"
	"encoding/xml"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"
)

// s3 speaks the three calls that are needed itself, and leaves settings, credentials and signing to
// Amazon's library. So ranges, retries and errors are shared with the other stores.
type s3 struct {
	httpStore
	endpoint *url.URL // nil for Amazon's own.
	virtual  bool     // The endpoint wants the bucket in the host's name.
	payer    string
	region   string
	regions  sync.Map // Of the buckets that turned out to be in another.
	signer   *v4.Signer
	identity lazy[awsIdentity]
}

func newS3() (service, error) {
	s := &s3{
		virtual: os.Getenv("AWS_S3_ADDRESSING_STYLE") == "virtual",
		payer:   os.Getenv("AWS_REQUEST_PAYER"),
		signer:  v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }),
	}
	s.protocol, s.identity.find = s, findAWSIdentity
	settings, err := loadAWSSettings()
	if err != nil {
		return nil, err
	}
	s.region = cmp.Or(settings.Region, "us-east-1")
	if endpoint := s3Endpoint(settings); endpoint != "" {
		if s.endpoint, err = parseEndpoint("the S3 endpoint", endpoint); err != nil {
			return nil, err
		}
	}
	if s.client, err = newClient("AWS_CA_BUNDLE"); err != nil {
		return nil, err
	}
	// A signature is for one host, so explainStatus follows a bucket to its region instead.
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return s, nil
}

func parseEndpoint(what, text string) (*url.URL, error) {
	endpoint, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, newError(nil, "%s is not a URL. Give one such as http://localhost:9000", what)
	}
	return endpoint, nil
}

func (s *s3) regionOf(bucket string) string {
	if region, moved := s.regions.Load(bucket); moved {
		return region.(string)
	}
	return s.region
}

var labelSyntax = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{1,62}$`)

// bucketURL has no final slash.
func (s *s3) bucketURL(bucket string) string {
	base, virtual := s.endpoint, s.virtual
	if base == nil {
		region := s.regionOf(bucket)
		base = &url.URL{Scheme: "https", Host: "s3." + region + ".amazonaws.com"}
		if strings.HasPrefix(region, "cn-") {
			base.Host += ".cn"
		}
		virtual = labelSyntax.MatchString(bucket) // Amazon's certificate does not cover a name with dots.
	}
	if virtual {
		return base.Scheme + "://" + bucket + "." + base.Host + base.EscapedPath()
	}
	return base.Scheme + "://" + base.Host + base.EscapedPath() + "/" + bucket
}

func (s *s3) download(o *Object) string {
	return s.bucketURL(o.Root.bucket) + "/" + httpbinding.EscapePath(o.Key, false)
}

func (*s3) version(header http.Header) string { return plainTag(header.Get("ETag")) }

func (s *s3) explainStatus(ctx context.Context, o *Object, response *http.Response, body []byte) error {
	var reported struct{ Code, Region string }
	_ = xml.Unmarshal(body, &reported)
	region := cmp.Or(response.Header.Get("X-Amz-Bucket-Region"), reported.Region)
	// Other requests may have learnt the region since this one was signed.
	misdirected := response.StatusCode/100 == 3 || reported.Code == "AuthorizationHeaderMalformed" || reported.Code == "IllegalLocationConstraintException"
	if misdirected && labelSyntax.MatchString(region) {
		s.regions.Store(o.Root.bucket, region)
		return transientError{cause: "the bucket is in the region " + region}
	}
	access := "Check that the credentials may read and list the bucket"
	signed := response.Request.Header.Get("Authorization") != ""
	if !signed && (response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusUnauthorized) {
		switch identity, err := s.findIdentityAgain(ctx); {
		case err != nil:
			return err
		case identity.provider != nil:
			return transientError{cause: "the credentials were found too late for the request"}
		default:
			access = "The request was not signed, because " + identity.absence
		}
	}
	err := errorForStatus(response, reported.Code, access)
	switch {
	case reported.Code == "ExpiredToken", reported.Code == "TokenRefreshRequired":
		s.identity.forget()
		return transientError{cause: "the credentials have expired"}
	case reported.Code == "RequestTimeout", reported.Code == "SlowDown":
		return transientError{cause: "the server answered " + reported.Code}
	case signed && response.StatusCode == http.StatusForbidden:
		s.identity.forget() // The user may well log in, and try again.
	}
	return err
}

func (s *s3) list(ctx context.Context, prefix *Object, deep bool, token string) (page []Object, _ string, _ error) {
	// XML cannot hold every key, so they are asked for in percent-encoding.
	query := url.Values{"list-type": {"2"}, "prefix": {prefix.Key}, "encoding-type": {"url"}}
	if !deep {
		query.Set("delimiter", "/")
	}
	if token != "" {
		query.Set("continuation-token", token)
	}
	body, err := s.fetch(ctx, prefix, call{method: http.MethodGet,
		url: s.bucketURL(prefix.Root.bucket) + "/?" + strings.ReplaceAll(query.Encode(), "+", "%20")})
	if err != nil {
		return nil, "", err
	}
	var result struct {
		XMLName  xml.Name `xml:"ListBucketResult"`
		Contents []struct {
			Key, ETag string
			Size      int64
		}
		CommonPrefixes                      []struct{ Prefix string }
		IsTruncated                         bool
		NextContinuationToken, EncodingType string
	}
	if xml.Unmarshal(body, &result) != nil {
		return nil, "", errListing
	} else if result.IsTruncated && result.NextContinuationToken == "" {
		return nil, "", newError(nil, "the server gives only the first page of a listing. Name the files instead")
	} else if !result.IsTruncated {
		result.NextContinuationToken = ""
	}
	add := func(key string, size int64, tag string) {
		if plain, err := url.QueryUnescape(key); err == nil && result.EncodingType == "url" {
			key = plain
		}
		page = append(page, Object{Root: prefix.Root, Key: key, Size: size, Version: plainTag(tag)})
	}
	for _, object := range result.Contents {
		add(object.Key, object.Size, object.ETag)
	}
	for _, folder := range result.CommonPrefixes {
		add(folder.Prefix, 0, "")
	}
	return page, result.NextContinuationToken, nil
}

var errListing = transientError{cause: "the answer was not a listing"}

func (s *s3) write(ctx context.Context, o *Object, data []byte) error {
	_, err := s.fetch(ctx, o, call{method: http.MethodPut, url: s.download(o), body: data})
	return err
}
