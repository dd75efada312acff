package objectstore

import (
	"context"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"headrace/arrowio/parallel"
)

const (
	retriesVariable = "HEADRACE_STORAGE_RETRIES"
	stallVariable   = "HEADRACE_STORAGE_TIMEOUT"
)

var native = map[string]func() (service, error){
	"http": newWebServer, "https": newWebServer, "s3": newS3, "s3a": newS3, "gs": newGCS, "gcs": newGCS,
}

var relevant = regexp.MustCompile(`^(AWS_|GOOGLE_|GCE_|CLOUDSDK_|STORAGE_EMULATOR_HOST=|NO_GCE_CHECK=|HOME=|` +
	`HEADRACE_STORAGE_|SSL_CERT_|(?i:(https?|no)_proxy=))`)

// settings are the stores that one state of the environment sets up. Datasets share their
// connections and credentials for as long as it lasts.
type settings struct {
	variables []string
	services  map[string]service
}

var (
	settingsMu sync.Mutex
	latest     = &settings{services: map[string]service{}}
)

func currentSettings() *settings {
	settingsMu.Lock()
	defer settingsMu.Unlock()
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !relevant.MatchString(variable) })
	if slices.Sort(variables); !slices.Equal(variables, latest.variables) {
		latest = &settings{variables, map[string]service{}}
	}
	return latest
}

func (s *settings) service(scheme string) (_ service, err error) {
	if native[scheme] == nil {
		return hosted(scheme)
	}
	settingsMu.Lock()
	defer settingsMu.Unlock()
	if s.services[scheme] == nil {
		made, err := native[scheme]()
		if err != nil {
			return nil, err
		}
		s.services[scheme] = made
	}
	return s.services[scheme], nil
}

func (*settings) retryPolicy() (retryPolicy, error) {
	retries, err := envNumber(retriesVariable, 12, 0)
	if err != nil {
		return retryPolicy{}, err
	}
	seconds, err := envNumber(stallVariable, 20, 0.001)
	return retryPolicy{int(retries), time.Duration(seconds * float64(time.Second))}, err
}

func envNumber(variable string, unset, least float64) (float64, error) {
	text := os.Getenv(variable)
	if text == "" {
		return unset, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || number < least {
		return 0, newError(nil, "%s is %.40q; it must be a number of at least %v", variable, text, least)
	}
	return min(number, 1e9), nil
}

func envFlag(variable string) bool {
	return slices.Contains([]string{"1", "true", "yes"}, strings.ToLower(os.Getenv(variable)))
}

// A lazy finds a value once for all who ask, and again after it is forgotten. An asker that gives
// up does not wait for it, since the vendors' libraries cannot always be interrupted.
type lazy[T any] struct {
	find   func() (T, error)
	flight singleflight.Group

	mu    sync.Mutex
	value *T
}

func (l *lazy[T]) get(ctx context.Context) (value T, _ error) {
	l.mu.Lock()
	known := l.value
	l.mu.Unlock()
	if known != nil {
		return *known, nil
	}
	select {
	case <-ctx.Done():
		return value, ctx.Err()
	case result := <-l.flight.DoChan("", func() (_ any, err error) {
		defer parallel.Recover(&err)
		found, err := l.find()
		if err == nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.value = &found
		}
		return found, err
	}):
		value, _ = result.Val.(T)
		return value, result.Err
	}
}

func (l *lazy[T]) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.value = nil
}
