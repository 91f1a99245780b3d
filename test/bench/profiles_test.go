package bench

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

var profiles = flag.String("profiles", "", "a folder for profiles: the manager's CPU and heap, and the API server's CPU")

// profiling keeps CPU profiles of the next seconds, and the heap profile of the manager's peak, if -profiles asks for them.
func (c *reeve) profiling(name string, seconds int) (end func()) {
	if *profiles == "" {
		return func() {}
	}
	keep := func(suffix string, content []byte, err error) error {
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(*profiles, name+suffix), content, 0o600)
	}
	ofManager := func(suffix, page string) error {
		var content bytes.Buffer
		err := c.manager.Profile(page, &content)
		return keep(suffix, content.Bytes(), err)
	}
	server := coreclient.NewForConfigOrDie(c.Config).RESTClient()
	var group errgroup.Group
	group.Go(func() error { return ofManager(".cpu", fmt.Sprint("profile?seconds=", seconds)) })
	group.Go(func() error {
		content, err := server.Get().AbsPath("/debug/pprof/profile").Param("seconds", fmt.Sprint(seconds)).DoRaw(c.Ctx)
		return keep(".server.cpu", content, err)
	})
	group.Go(func() (err error) {
		peak := c.manager.Usage().Peak
		for until := time.Now().Add(time.Duration(seconds) * time.Second); err == nil && time.Now().Before(until); time.Sleep(50 * time.Millisecond) {
			if now := c.manager.Usage().Peak; now > peak+2 {
				peak, err = now, ofManager(".heap", "heap")
			}
		}
		return err
	})
	return func() { c.Must(group.Wait()) }
}
