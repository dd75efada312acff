package objectstore

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
)

// A Root is what the URLs of one listing share: all but the key.
type Root struct {
	Web bool // It is a web server, whose keys are percent-encoded and which cannot be listed.

	written, public string // Up to the key: as given, and without secrets.
	tail            string // What follows the key: a query, or the rest of a chain of URLs.
	bucket          string
	service         service
	headers         map[string]string // That the host wants sent to a web server.
	retryPolicy     retryPolicy
	answered        atomic.Bool // So a failure to connect is an outage, and not a mistyped address.
}

var (
	// fsspec chains schemes, as in simplecache::s3://.
	schemeSyntax = regexp.MustCompile(`^(?:[A-Za-z][\w+.-]*::)*[A-Za-z][\w+.-]*://`)
	// Outside the web a question mark is also a wildcard, so a query is known by its first name.
	hostedTail = regexp.MustCompile(`::|\?[\w.-]+=`)
	// What a message may quote of a URL: the user and password, or the query.
	quotedSecrets = regexp.MustCompile(`(://)[^/\s]*@|\?[^\s"'=]+=[^\s"']*`)
	signature     = regexp.MustCompile(`(?i)(^|&)(sig|[\w-]*signature)=`)
	// The names in a signed query that sign it, or say when and for whom. In another query, the likes
	// of st and policy may say which object is meant.
	signingName = regexp.MustCompile(`(?i)^(x-amz-.*|x-goog-.*|.*signature|expires|policy|key-pair-id|` +
		`awsaccesskeyid|googleaccessid|sig|s[etpvr]|spr|sk(oid|tid|[tesv]))$`)
)

func schemeOf(location string) string {
	return strings.ToLower(strings.TrimSuffix(schemeSyntax.FindString(location), "://"))
}

// IsURL reports whether a location is for this package.
func IsURL(location string) bool {
	scheme := schemeOf(location)
	return scheme != "" && scheme != "file"
}

func split(location string) *Object {
	start, scheme := len(schemeSyntax.FindString(location)), schemeOf(location)
	rest, root := location[start:], &Root{Web: scheme == "http" || scheme == "https"}
	end := len(rest)
	if at := strings.IndexAny(rest, "?#"); root.Web && at >= 0 {
		end = at
	} else if at := hostedTail.FindStringIndex(rest); at != nil && !root.Web && native[scheme] == nil {
		end = at[0]
	}
	rest, root.tail = rest[:end], rest[end:]
	authority, key, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	switch {
	case at < 0 && native[scheme] == nil: // It may be the start of a path, as in zip://*.csv.
		root.written, root.public, key = location[:start], location[:start], rest
	case root.Web || at >= 0 && strings.Contains(authority[:at], ":"):
		root.written, root.public = location[:start]+authority+"/", location[:start]+authority[at+1:]+"/"
	default: // A user without a password is a name, as in abfs://container@account.
		root.written, root.public = location[:start]+authority+"/", location[:start]+authority+"/"
	}
	root.bucket = authority
	return &Object{Root: root, Key: key}
}

// Parse returns the object that a URL names, in a store that is set up by the present environment.
func Parse(location string) (_ *Object, err error) {
	o, scheme := split(location), schemeOf(location)
	switch _, invalid := url.Parse(o.Root.written); {
	case native[scheme] == nil:
	case !o.Root.Web && !bucketSyntax.MatchString(o.Root.bucket):
		// A secret key may hold a slash, so no part of such a URL is safe to show.
		return nil, newError(nil, "the bucket of a %s:// URL is not valid. Write %[1]s://BUCKET/KEY, and give credentials in the environment", scheme)
	case invalid != nil || o.Root.bucket == "":
		return nil, newError(nil, "the host of a %s:// URL is not valid. Check it, and percent-encode any password", scheme)
	}
	settings := currentSettings()
	if o.Root.retryPolicy, err = settings.retryPolicy(); err != nil {
		return nil, err
	}
	o.Root.service, err = settings.service(scheme)
	return o, err
}

var bucketSyntax = regexp.MustCompile(`^[\w.-]+$`)

// Public returns a location without its secrets.
func Public(location string) string {
	if !IsURL(location) {
		return location
	}
	return split(location).String()
}

// Unsigned returns what stays the same of a location when it is signed again. A query can also say
// which object is meant, so the rest of it is kept, and the result is to be hashed and not shown.
func Unsigned(location string) string {
	if !IsURL(location) {
		return location
	}
	o := split(location)
	start, query, _ := strings.Cut(o.Root.tail, "?")
	signed := signature.MatchString(query)
	return o.String() + start + "?" + strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return signed && signingName.MatchString(name) || strings.HasSuffix(strings.ToLower(name), "token")
	}), "&")
}

// Identity tells the object from any other, and is to be hashed and not shown. A token may be all
// that says which one is meant, so it is left out only where an ETag can tell instead.
func (o *Object) Identity() string {
	_, query, _ := strings.Cut(o.Root.tail, "?")
	if _, err := http.ParseTime(o.Version); (err == nil || o.Version == "") && !signature.MatchString(query) {
		return o.String() + o.Root.tail
	}
	return Unsigned(o.Location())
}

// scrub removes the root's secrets, and those of any other URL, from text that others wrote.
func (r *Root) scrub(text string) string {
	secrets := []string{r.tail}
	if r.written != r.public {
		user := r.bucket[:strings.LastIndexByte(r.bucket, '@')]
		_, password, _ := strings.Cut(user, ":")
		secrets = append(secrets, user+"@", cmp.Or(password, user))
	}
	for _, secret := range secrets {
		if len(secret) > 3 {
			text = strings.ReplaceAll(text, secret, "")
		}
	}
	return quotedSecrets.ReplaceAllString(text, "$1")
}
