package spawn

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tutti-hpc/tutti/bench/internal/launch/lockstep"
)

func TestInboxSortsALaunchersOutput(t *testing.T) {
	var (
		other    strings.Builder
		messages []string
	)
	in := inbox[string]{other: &other, receive: func(m string) error { messages = append(messages, m); return nil }}
	for _, line := range []string{
		"a banner\n",
		marker + `{"message":"plain"}` + "\r\n",
		"0: " + marker + `{"message":"0: labelled"}` + "\n",
		"[1,0]<stdout>:" + marker + `{"message":"in two[1,0]<stdout>: parts"}` + "\n",
		marker + `{"finished":4}` + "\n",
	} {
		require.NoError(t, in.take(line))
	}
	assert.Equal(t, []string{"plain", "0: labelled", "in two parts"}, messages)
	assert.Equal(t, "a banner\n", other.String())
	assert.Equal(t, 4, in.finished)
	assert.ErrorContains(t, in.take(marker+`{"finished":1}`), "several separate jobs")
}

func TestInboxLetsRefusingRanksEnd(t *testing.T) {
	var in inbox[string]
	require.NoError(t, in.take(marker+`{"refusal":"too big"}`))
	assert.Equal(t, lockstep.Refusal("too big"), in.err)
}

func TestInboxReportsGarbledLines(t *testing.T) {
	assert.ErrorContains(t, new(inbox[string]).take(marker+`{"mess`), "garbled")
}
