package objectstore

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// RateLimit lists quotas, as in "resolvers";r=0;t=55: r is what is left, and t the seconds until
// there is more.
var (
	quotaSpent = regexp.MustCompile(`;\s*r=0\b`)
	quotaReset = regexp.MustCompile(`;\s*t=(\d{1,9})\b`)
)

// askedWait returns how long a server wants to be left alone.
func askedWait(header http.Header) (wait time.Duration) {
	after := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(after, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if until, err := http.ParseTime(after); err == nil {
		wait = time.Until(until)
	}
	for quota := range strings.SplitSeq(strings.Join(header.Values("RateLimit"), ","), ",") {
		if reset := quotaReset.FindStringSubmatch(quota); reset != nil && quotaSpent.MatchString(quota) {
			seconds, _ := strconv.Atoi(reset[1])
			wait = max(wait, time.Duration(seconds)*time.Second)
		}
	}
	return wait
}
