package chat

import (
	"sort"
	"strconv"
	"strings"

	"example.com/wheelhouse/app/ui"
)

// The transcript's position is stored in the browser's history entry, for Back, Forward and a reload. The state is one of these
// constants, or a message's seq and its row's offset in pixels from the top of the viewport, such as "42 -310".
const (
	// atLinkState means that the target of the page URL's permalink is in the viewport.
	atLinkState   = "link"
	atLatestState = "latest"
)

// encodePosition returns the history entry's state for the current position, or "" while the page is moving to another position.
func (p *Page) encodePosition() (url, state string) {
	switch {
	case p.target != nil || !p.urlParsed || !p.view.Loaded:
		return "", ""
	case p.isLinkTargetInViewport():
		return "", atLinkState
	case p.isAutoScrolling():
		return "", atLatestState
	}
	viewportTop := ui.GetBoundingRectValue(p.scroller.el, "top")
	actionBars := ui.QueryAll(p.scroller.el, ".acts[data-seq]")
	if len(actionBars) == 0 {
		return "", ""
	}
	anchor := actionBars[sort.Search(len(actionBars)-1, func(i int) bool {
		return ui.GetBoundingRectValue(actionBars[i].Call("closest", ".row"), "bottom") > viewportTop
	})]
	offset := ui.GetBoundingRectValue(anchor.Call("closest", ".row"), "top") - viewportTop
	return "", anchor.Get("dataset").Get("seq").String() + " " + strconv.FormatFloat(offset, 'f', 0, 64)
}

// decodePosition returns the target that restores state, or nil if state names no message.
func decodePosition(state string) *permalinkTarget {
	seqText, offsetText, _ := strings.Cut(state, " ")
	seq, seqErr := strconv.ParseInt(seqText, 10, 64)
	offset, offsetErr := strconv.Atoi(offsetText)
	if seqErr != nil || offsetErr != nil {
		return nil
	}
	return &permalinkTarget{seq: seq, savedOffset: new(float64(offset))}
}

func (p *Page) isLinkTargetInViewport() bool {
	target := p.scroller.el.Call("querySelector", "["+linkTargetAttr+"]")
	if !target.Truthy() {
		return false
	}
	if p.highlight != nil && len(p.highlight.ranges) > 0 {
		target = p.highlight.ranges[0]
	}
	top := ui.GetBoundingRectValue(target, "top")
	return ui.GetBoundingRectValue(p.scroller.el, "top") <= top && top < ui.GetBoundingRectValue(p.scroller.el, "bottom")
}
