package objectstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"
)

// credentialsTimeout bounds one search for credentials, or one renewal.
const credentialsTimeout = time.Minute

func loadAWSSettings() (aws.Config, error) {
	settings, err := config.LoadDefaultConfig(context.Background(),
		config.WithLogger(logging.Nop{}), config.WithDefaultRegion("us-east-1"),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }))
	if err != nil {
		return settings, newError(nil, "the AWS settings cannot be used: %s. Check the AWS_ variables and ~/.aws/config", err)
	}
	return settings, nil
}

// s3Endpoint follows Amazon's order: the variable for S3, the general one, then the same two in the profile.
func s3Endpoint(settings aws.Config) string {
	type source interface {
		GetIgnoreConfiguredEndpoints(context.Context) (bool, bool, error)
		GetServiceBaseEndpoint(context.Context, string) (string, bool, error)
	}
	specific := ""
	for _, candidate := range settings.ConfigSources {
		s, ok := candidate.(source)
		if !ok {
			continue
		}
		if ignore, _, _ := s.GetIgnoreConfiguredEndpoints(context.Background()); ignore {
			return ""
		}
		if endpoint, found, _ := s.GetServiceBaseEndpoint(context.Background(), "S3"); found && specific == "" {
			specific = endpoint
		}
	}
	outranked := os.Getenv("AWS_ENDPOINT_URL") != "" && os.Getenv("AWS_ENDPOINT_URL_S3") == ""
	if specific == "" || outranked {
		return aws.ToString(settings.BaseEndpoint)
	}
	return specific
}

// An awsIdentity has a provider or else says why not, and requests then go unsigned, as a public
// bucket allows.
type awsIdentity struct {
	provider  aws.CredentialsProvider
	absence   string
	transient bool // The source of credentials is there, and was busy or slow.
}

func findAWSIdentity() (awsIdentity, error) {
	if envFlag("AWS_NO_SIGN_REQUEST") {
		return awsIdentity{absence: "AWS_NO_SIGN_REQUEST is set"}, nil
	}
	settings, err := loadAWSSettings()
	if err != nil {
		return awsIdentity{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), credentialsTimeout)
	defer cancel()
	switch _, err = settings.Credentials.Retrieve(ctx); {
	case err == nil:
		return awsIdentity{provider: settings.Credentials}, nil
	case isTransient(err):
		return awsIdentity{absence: describeAWSError(err) + ". Try again later", transient: true}, nil
	case strings.Contains(err.Error(), noRole):
		return awsIdentity{absence: "no credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"}, nil
	}
	return awsIdentity{absence: describeAWSError(err) + ". Log in again, or check the profile"}, nil
}

// noRole is how the last place that is tried fails.
const noRole = "no EC2 IMDS role found"

func isTransient(err error) bool {
	// Outside EC2, nothing has the metadata server's address.
	if network := (*net.OpError)(nil); errors.As(err, &network) && network.Op == "dial" && strings.Contains(err.Error(), noRole) {
		return false
	}
	var response interface{ HTTPStatusCode() int }
	return errors.Is(err, context.DeadlineExceeded) || retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool() ||
		errors.As(err, &response) && response.HTTPStatusCode() == http.StatusTooManyRequests
}

// findIdentityAgain is for when an unsigned request has been refused. The search that found no credentials
// may have timed out, as it does when many ranks start at once, or the user may have logged in since.
func (s *s3) findIdentityAgain(ctx context.Context) (awsIdentity, error) {
	identity, err := s.identity.get(ctx)
	for search := 0; err == nil && identity.provider == nil && (search == 0 || identity.transient && search < 4); search++ {
		s.identity.forget()
		identity, err = s.identity.get(ctx)
	}
	return identity, err
}

func describeAWSError(err error) string {
	if errors.As(err, new(*processcreds.ProviderError)) { // It may quote what the process printed.
		return "the profile's credential_process failed"
	}
	return fmt.Sprintf("credentials could not be had (%.400s)", err)
}

func (s *s3) prepare(ctx context.Context, o *Object, request *http.Request, body []byte) error {
	identity, err := s.identity.get(ctx)
	if err != nil || identity.provider == nil {
		return err
	}
	credentials, err := identity.provider.Retrieve(ctx)
	if err != nil {
		return transientError{cause: describeAWSError(err)}
	}
	if s.payer != "" {
		request.Header.Set("X-Amz-Request-Payer", s.payer)
	}
	sum := sha256.Sum256(body)
	digest := hex.EncodeToString(sum[:])
	request.Header.Set("X-Amz-Content-Sha256", digest)
	// Proxies rewrite this header, which would spoil a signature that covered it.
	request.Header.Del("Accept-Encoding")
	return s.signer.SignHTTP(ctx, credentials, request, digest, "s3", s.regionOf(o.Root.bucket), time.Now())
}
