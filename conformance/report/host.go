package report

import (
	"fmt"
	"slices"

	"agy-auto/conformance/result"
)

// hosts lists the real hosts that a report shows.
func hosts(r *result.Report) []*result.Host {
	if r.Host != nil {
		return []*result.Host{r.Host}
	}
	return r.Beside
}

// isBeside reports whether a profile is a real host, among several runs.
func isBeside(r *result.Report, profile string) bool {
	return slices.ContainsFunc(r.Beside, func(h *result.Host) bool { return h.String() == profile })
}

func describeHost(h *result.Host) facts {
	var f facts
	switch {
	case h == nil:
	case h.Path == "":
		f.add("host", h.String())
	default:
		f.add("host", hashed(h.String()+" at "+h.Path, h.SHA256))
	}
	return f
}

// describeContract says whether agy's contract held, and each point on which it is not like the stand-in.
func describeContract(h *result.Host) facts {
	var f facts
	if h == nil {
		return f
	}
	relied := 0
	for _, point := range h.Contract {
		if point.Want != "" {
			relied++
		}
		if point.Got != point.StandIn {
			f.add("differs", fmt.Sprintf("%s; with the stand-in: %s", point, point.StandIn))
		}
	}
	if h.Verified() {
		f.add("contract", fmt.Sprintf("%s keeps all %d points that a gate relies on, and differs from the stand-in on %d of %d",
			h, relied, len(f), len(h.Contract)))
	}
	return f
}
