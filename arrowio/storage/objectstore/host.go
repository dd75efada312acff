package objectstore

import (
	"context"
	"encoding/json"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The host serves the schemes that it has claimed. It is never called: its threads take tasks and
// answer them, so nothing here depends on what they are doing.
var host struct {
	schemes sync.Map
	pending sync.Map // Of the tasks that have been offered, by number.
	count   atomic.Uint64
}

var tasks = make(chan *Task)

// A Task is one attempt that the host is to make. include/headrace.h calls it a request.
type Task struct {
	Number uint64 `json:"-"`
	Action string `json:"action"`
	URL    string `json:"url"`
	Offset int64  `json:"offset"`
	Size   int    `json:"size"`
	Deep   bool   `json:"deep"`
	Data   []byte `json:"data,omitempty"`

	mu    sync.Mutex
	into  []byte // nil once nobody waits, since the memory is then another's.
	reply chan hostReply
}

type hostReply struct {
	Error, Message string
	Status         int               // Of the web server's answer that caused the error.
	Headers        map[string]string // Of that answer or, without an error, for the requests to each URL.
	objectInfo
	Entries []struct {
		Name string
		objectInfo
	}

	filled int
}

type objectInfo struct {
	Size         int64
	Version, URL string
}

// fill gives o what the host has found of it. roots holds those of the reply's URLs so far.
func (a *hostReply) fill(o *Object, f objectInfo, roots map[string]*Root) error {
	if o.Size, o.Version = max(f.Size, 0), f.Version; f.URL == "" {
		return nil
	}
	download := split(f.URL)
	if !download.Root.Web {
		return newError(nil, "the host named a URL that is not a web server's")
	}
	address := download.Root.written + download.Root.tail
	if roots[address] == nil {
		first, err := Parse(f.URL)
		if err != nil {
			return err
		}
		first.Root.headers, roots[address] = a.Headers, first.Root
		first.Root.answered.Store(true) // The host has reached it, so a failure to connect is an outage.
	}
	o.download = &Object{Root: roots[address], Key: download.Key, Size: o.Size, redirect: new(redirect)}
	return nil
}

// RegisterHostScheme says that the host serves the URLs of a scheme. Those that are served here stay so.
func RegisterHostScheme(scheme string) { host.schemes.Store(strings.ToLower(scheme), true) }

// NextTask returns nil if none comes in time. A negative timeout never runs out.
func NextTask(timeout time.Duration) *Task {
	var expired <-chan time.Time
	if timeout >= 0 {
		expired = time.After(timeout)
	}
	select {
	case t := <-tasks:
		return t
	case <-expired:
		return nil
	}
}

// Answer ends a task, and copies data. The answer to one that was given up is dropped.
func Answer(number uint64, text, data []byte) error {
	var a hostReply
	invalid := json.Unmarshal(text, &a)
	if invalid != nil {
		a = hostReply{Error: "failed", Message: "the host's answer is not valid"}
	}
	if found, waiting := host.pending.LoadAndDelete(number); waiting {
		t := found.(*Task)
		t.mu.Lock()
		defer t.mu.Unlock()
		if a.Error == "" {
			a.filled = copy(t.into, data)
		}
		t.reply <- a
	}
	return invalid
}

type hostService struct{}

func hosted(scheme string) (service, error) {
	if _, claimed := host.schemes.Load(scheme); !claimed {
		return nil, newError(nil, "%s:// URLs cannot be read: only s3://, gs://, http:// and https:// can, "+
			"and from Python the schemes of fsspec. Download the data, or mount its store, and give the local path", scheme)
	}
	return hostService{}, nil
}

// hostStalls is how many stalls' time one of the host's attempts may take, since it shows no progress.
const hostStalls = 30

func (hostService) ask(ctx context.Context, o *Object, t *Task) (a hostReply, _ error) {
	t.Number, t.URL, t.reply = host.count.Add(1), o.Location(), make(chan hostReply, 1)
	host.pending.Store(t.Number, t)
	defer func() {
		host.pending.Delete(t.Number)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.into = nil
	}()
	timeout := min(o.Root.retryPolicy.stall, time.Hour) * hostStalls
	expired := time.After(timeout)
	for offer := tasks; ; {
		select {
		case offer <- t:
			offer = nil
		case a = <-t.reply:
			return a, a.err()
		case <-expired:
			return a, newError(nil, "the file system did not answer in %s. Check it, or raise %s", timeout, stallVariable)
		case <-ctx.Done():
			return a, ctx.Err()
		}
	}
}

func (a *hostReply) err() error {
	if a.Error != "" && a.Status != 0 {
		header := http.Header{}
		for name, value := range a.Headers {
			header.Set(name, value)
		}
		return errorForStatus(&http.Response{StatusCode: a.Status, Header: header}, "", "Check the file system's credentials")
	}
	switch a.Error {
	case "":
		return nil
	case "missing":
		return newError(fs.ErrNotExist, "it does not exist. Check the URL, and that nothing has removed the data")
	case "denied":
		return newError(fs.ErrPermission, "access was denied (%s). Check the file system's credentials", a.Message)
	case "retry":
		return transientError{cause: "the file system raised " + a.Message, unreachable: true}
	}
	return newError(nil, "%s", a.Message)
}

func (h hostService) stat(ctx context.Context, o *Object) error {
	a, err := h.ask(ctx, o, &Task{Action: "stat"})
	if err != nil {
		return err
	}
	return a.fill(o, a.objectInfo, map[string]*Root{})
}

func (h hostService) read(ctx context.Context, o *Object, p []byte, offset int64) (int, error) {
	a, err := h.ask(ctx, o, &Task{Action: "read", Offset: offset, Size: len(p), into: p})
	if err == nil {
		err = o.check(a.Size, a.Version)
	}
	if err != nil {
		return 0, err
	} else if a.filled < len(p) {
		return a.filled, errEndedEarly
	}
	return a.filled, nil
}

func (h hostService) list(ctx context.Context, prefix *Object, deep bool, _ string) (page []Object, _ string, _ error) {
	folder, start := prefix.Split()
	a, err := h.ask(ctx, prefix.At(folder), &Task{Action: "list", Deep: deep})
	roots := map[string]*Root{}
	for _, e := range a.Entries {
		if err == nil && e.Name != "" && strings.HasPrefix(e.Name, start) {
			o := prefix.At(folder + e.Name)
			err = a.fill(o, e.objectInfo, roots)
			page = append(page, *o)
		}
	}
	return page, "", err
}

func (h hostService) write(ctx context.Context, o *Object, data []byte) error {
	_, err := h.ask(ctx, o, &Task{Action: "write", Data: data})
	return err
}
