package initialheap

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/testutil"
)

func TestFirstCollectionRestoresGOGC(t *testing.T) {
	expected := strings.Replace(cmp.Or(os.Getenv("GOGC"), "100"), "off", "-1", 1)
	runtime.GC()
	testutil.WaitUntil(t, func() error {
		samples := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(samples)
		if actual := strconv.Itoa(int(samples[0].Value.Uint64())); actual != expected {
			return fmt.Errorf("GC percent is %s, expected %s", actual, expected)
		}
		return nil
	})
}
