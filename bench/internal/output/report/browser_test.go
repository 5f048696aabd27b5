//go:build unix

package report_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/internal/testkit/mpitest"
)

// A browser is one tab of a headless Chromium, driven by the DevTools protocol over a pair of pipes.
type browser struct {
	t       *testing.T
	to      *os.File
	from    *bufio.Reader
	id      int
	session string
	// events holds all that the browser has said unasked.
	events []message
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func openBrowser(t *testing.T) *browser {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		mpitest.Skip(t, "chromium is not installed")
	}
	commands, to, err := os.Pipe()
	require.NoError(t, err)
	from, replies, err := os.Pipe()
	require.NoError(t, err)
	// The sandbox does not start as root or in most containers. No name resolves, so nothing leaves the machine.
	cmd := exec.Command(chromium, "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-dev-shm-usage",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--user-data-dir="+t.TempDir(), "--remote-debugging-pipe", "--window-size=1200,900")
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{commands, replies}, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	commands.Close()
	replies.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		to.Close()
		from.Close()
	})
	require.NoError(t, from.SetReadDeadline(time.Now().Add(3*time.Minute)))

	b := &browser{t: t, to: to, from: bufio.NewReader(from)}
	target := decode[struct{ TargetID string }](t, b.call("Target.createTarget", `{"url":"about:blank"}`))
	b.session = decode[struct{ SessionID string }](t, b.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, target.TargetID))).SessionID
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		b.call(domain+".enable", "{}")
	}
	return b
}

func decode[T any](t *testing.T, raw json.RawMessage) T {
	t.Helper()
	var value T
	require.NoError(t, json.Unmarshal(raw, &value), "%s", raw)
	return value
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // which cannot fail for a string
	return quoted
}

func (b *browser) next() message {
	line, err := b.from.ReadString(0)
	require.NoError(b.t, err)
	m := decode[message](b.t, []byte(strings.TrimSuffix(line, "\x00")))
	if m.Method != "" {
		b.events = append(b.events, m)
	}
	require.NotEqual(b.t, "Page.javascriptDialogOpening", m.Method, "the page opened a dialog")
	return m
}

func (b *browser) call(method, params string) json.RawMessage {
	b.id++
	session := ""
	if b.session != "" {
		session = fmt.Sprintf(`"sessionId":%q,`, b.session)
	}
	_, err := fmt.Fprintf(b.to, `{"id":%d,%s"method":%q,"params":%s}`+"\x00", b.id, session, method, params)
	require.NoError(b.t, err)
	for {
		if m := b.next(); m.ID == b.id {
			require.Empty(b.t, string(m.Error), method)
			return m.Result
		}
	}
}

// visit returns once the page has loaded.
func (b *browser) visit(url string) {
	b.call("Page.navigate", fmt.Sprintf(`{"url":%s}`, quote(url)))
	evaluate[bool](b, `new Promise(done => document.readyState == "complete" ? done(true) : addEventListener("load", () => done(true)))`)
}

func evaluate[T any](b *browser, expression string) T {
	reply := decode[struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}](b.t, b.call("Runtime.evaluate", fmt.Sprintf(`{"expression":%s,"returnByValue":true,"awaitPromise":true}`, quote(expression))))
	require.Empty(b.t, string(reply.ExceptionDetails), expression)
	return reply.Result.Value
}

// click presses the mouse on the middle of the element that the expression gives.
func (b *browser) click(element string) {
	at := evaluate[[2]float64](b, `{ const e = `+element+`; e.scrollIntoView({block: "center"});
		const r = e.getBoundingClientRect(); [r.x + r.width/2, r.y + r.height/2] }`)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", fmt.Sprintf(`{"type":%q,"x":%f,"y":%f,"button":"left","clickCount":1}`, kind, at[0], at[1]))
	}
}
