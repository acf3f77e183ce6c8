package main

import (
	_ "embed"
	"encoding/json"
	"path"
	"strings"
)

//go:embed public/list.json
var publicJSON []byte

// A publicList is the bugs that were drawn from public trackers.
type publicList struct {
	Bugs []listedBug
	// Candidates are the links that they were drawn from, for "go" and for "npm".
	Candidates map[string][]string
}

type listedBug struct{ ID, Link, Package, Buggy, Fixed, Fault string }

func readPublicList() (list publicList) {
	if err := json.Unmarshal(publicJSON, &list); err != nil {
		panic(err)
	}
	return list
}

var publicBugs, publicReleases = joinPublic(readPublicList().Bugs)

// joinPublic gives each listed bug its program and its matcher. The bugs of one release share a campaign.
func joinPublic(listed []listedBug) (list []bug, releases []release) {
	seen := map[string]bool{}
	for _, l := range listed {
		r, fixed := publicRelease(l.Package, l.Buggy), publicRelease(l.Package, l.Fixed)
		r.fixedIn = &fixed
		// The prefix keeps it apart from a campaign of the bugs part on the same release.
		if r.name = "public/" + r.name; !seen[r.name] {
			seen[r.name], releases = true, append(releases, r)
		}
		b := publicCauses[l.ID]
		b.id, b.link, b.what, b.in = l.ID, l.Link, l.Fault, []release{r}
		list = append(list, b)
	}
	return list, releases
}

// publicRelease returns the program for a package, at one version.
func publicRelease(pkg, version string) release {
	r := publicPrograms[pkg]
	if r.node != nil {
		p := *r.node
		p.packages = append([]string{pkg + "@" + version}, p.packages...)
		return release{name: strings.ReplaceAll(strings.TrimPrefix(pkg, "@"), "/", "-") + "-" + version, node: &p}
	}
	if r.name = path.Base(pkg) + "-" + version; !r.isNewest() {
		r.modfile = r.name
	}
	return r
}
