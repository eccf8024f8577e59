package handlers

import (
	"testing"

	"github.com/gin-gonic/gin"
)

func TestAPathMeansTheSameWithAndWithoutThePrefix(t *testing.T) {
	t.Parallel()
	routes := gin.RoutesInfo{{Path: "/"}, {Path: "/api/v1/events"}, {Path: "/console/"}, {Path: "/docs/"}}
	for _, path := range []string{"", "/waggle", "/Tools/Hooks", "/api", "/api/hooks", "/console", "/con", "/docs"} {
		p, err := newPrefix("https://example.com" + path)
		if err != nil {
			t.Fatal(err)
		}
		p.learn(routes)
		for _, route := range routes[1:] {
			for _, asked := range []string{route.Path, path + route.Path} {
				if got := normalPath(asked, &p); got != route.Path {
					t.Errorf("under %q, %s reads as %s, want %s", path, asked, got, route.Path)
				}
			}
		}
	}
}
