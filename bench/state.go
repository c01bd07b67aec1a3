//go:build unix

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"text/tabwriter"
	"time"
)

// Each key is written this often, so that what is stored shows the snapshots at work.
const writesPerKey = 5

// benchState fills a state, kills the process, and times others that load it.
func benchState(gale, dir string, rounds int) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\nkeys\tpeak MiB filling\tstored MiB\trecovery s\tpeak MiB recovering\t")
	for _, keys := range []int{100_000, 1_000_000} {
		data := filepath.Join(dir, fmt.Sprint("data", keys))
		filled, err := runUntil(gale, dir, data, fmt.Sprintf(`gale_tuples_acked_total{component="lines",topology="keys"} %g`, float64(writesPerKey*keys)), func(w io.Writer) {
			for i := range writesPerKey * keys {
				fmt.Fprintf(w, "\"user-%08d\"\n", i%keys)
			}
		})
		if err != nil {
			return err
		}
		stored, err := sizeOf(data)
		if err != nil {
			return err
		}
		loaded, err := median(rounds, func() (measure, error) {
			return runUntil(gale, dir, data, fmt.Sprintf(`gale_state_entries{component="count",topology="keys"} %g`, float64(keys)), func(io.Writer) {})
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%d\t%.0f\t%.0f\t%.2f\t%.0f\t\n", keys, filled.memory, float64(stored)/(1<<20), 1/loaded.rate, loaded.memory)
	}
	return table.Flush()
}

var metricsURL = regexp.MustCompile(`serving /metrics.*"(http://.*?)"`)

// runUntil kills gale once its metrics have a line. The rate is that of such runs.
func runUntil(gale, dir, data, line string, feed func(io.Writer)) (measure, error) {
	command := exec.Command(gale, "run", filepath.Join(dir, "keys.yaml"), "--data", data)
	stdin, inErr := command.StdinPipe()
	stderr, outErr := command.StderrPipe()
	start := time.Now()
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		return measure{}, err
	}
	w := bufio.NewWriter(stdin)
	feed(w)
	err := errors.Join(w.Flush(), awaitMetric(stderr, line))
	took := time.Since(start)
	_, _ = command.Process.Kill(), command.Wait() // which says that it was killed
	return measure{rate: 1 / took.Seconds(), memory: peakMiB(command.ProcessState)}, err
}

func awaitMetric(log io.Reader, line string) error {
	var url []string
	for lines := bufio.NewScanner(log); url == nil; url = metricsURL.FindStringSubmatch(lines.Text()) {
		if !lines.Scan() {
			return errors.New("gale ended before it served its metrics")
		}
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		response, err := http.Get(url[1] + "/metrics")
		if err != nil {
			return err
		}
		page, err := io.ReadAll(response.Body)
		if err = errors.Join(err, response.Body.Close()); err != nil || bytes.Contains(page, []byte(line+"\n")) {
			return err
		}
	}
	return fmt.Errorf("the metrics never had %s", line)
}

func sizeOf(dir string) (size int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size, err
}
