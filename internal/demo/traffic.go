package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/natron/natron/internal/sleep"
)

// delivery is a webhook for the showcase's rules.
type delivery struct{ path, body string }

func push(app, branch string) delivery {
	messages := []string{"Fix rounding in the basket", "Cache the front page", "Update dependencies", "Escape <script>alert(1)</script> in titles"}
	return delivery{"github", fmt.Sprintf(`{"repository": {"name": %q}, "ref": "refs/heads/%s", "after": "%07x", "head_commit": {"message": %q}}`,
		app, branch, rand.N(1<<28), oneOf(messages...))}
}

func alert(status string) delivery {
	return delivery{"alertmanager", fmt.Sprintf(`{"alerts": [{"status": %q, "labels": {"instance": %q, "alertname": "DiskFull"}, "annotations": {"summary": "/var is %d%% full"}}]}`,
		status, oneOf("web2", "web5", "db1", "db2"), 90+rand.N(10))}
}

func crash() delivery {
	return delivery{"monitor", fmt.Sprintf(`{"host": %q, "service": "php-fpm", "state": "crashed"}`, oneOf("web1", "web6"))}
}

func expiry() delivery {
	return delivery{"certwatch", fmt.Sprintf(`{"domain": "%s.example.com", "days_left": %d}`, oneOf("shop", "blog", "api"), 5+rand.N(20))}
}

func oneOf[T any](choices ...T) T { return choices[rand.N(len(choices))] }

// openingTraffic gives each page something to show at once.
func openingTraffic() []delivery {
	return []delivery{push("search", "main"), expiry(), alert("firing"), push("blog", "redesign"), push("blog", "main"), crash(), push("shop", "main")}
}

func nextDelivery() delivery {
	switch n := rand.N(100); {
	case n < 1:
		return oneOf(push("search", "main"), expiry())
	case n < 2:
		return push("shop", "main")
	case n < 10:
		return push("blog", "main")
	case n < 30:
		return push(oneOf("shop", "blog", "search"), oneOf("redesign", "fix-login"))
	case n < 70:
		return alert(oneOf("firing", "firing", "resolved"))
	case n < 92:
		return crash()
	}
	return delivery{"statuspage", `{"component": "checkout", "status": "operational"}`} // no rule wants it
}

// keepSending sends a webhook every second or two, until ctx ends.
func (s sender) keepSending(ctx context.Context) error {
	for due := openingTraffic(); ; due = []delivery{nextDelivery()} {
		for _, d := range due {
			if _, err := s.post(ctx, d); err != nil {
				return err
			}
		}
		if !sleep.For(ctx, rand.N(3*time.Second)) {
			return ctx.Err()
		}
	}
}
