package markdown

import (
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
)

// groupRows is the maximum number of table rows per <tbody>. While a long table streams, markdown.css lays out each group separately.
const groupRows = 25

// RenderHTML converts a complete markdown text to HTML, for use inside an element of class "md". It is deterministic and safe
// for concurrent use.
func RenderHTML(text string) string { return serializeNodes(buildDocumentTree(text, nil).children) }

// RenderHighlightedHTML is [RenderHTML] with code blocks highlighted by highlighter, which may be nil.
func RenderHighlightedHTML(text string, highlighter Highlighter) string {
	return serializeNodes(buildDocumentTree(text, highlighter).children)
}

// RenderHTMLWithTextRenderer is [RenderHTML] with each text node converted to markup by renderText, which must escape it.
// Formulas and diagrams stay source, so that all text passes through renderText.
func RenderHTMLWithTextRenderer(text string, renderText func(text string) string) string {
	var out strings.Builder
	b := treeBuilder{src: normalizeSource(text), omitEmbeds: true}
	for _, n := range b.buildTree(nil).children {
		n.writeHTML(&out, renderText)
	}
	return out.String()
}

func buildDocumentTree(text string, highlighter Highlighter) *node {
	b := treeBuilder{src: normalizeSource(text), highlighter: highlighter}
	return b.buildTree(nil)
}

// A treeBuilder parses one markdown source into a tree of nodes.
type treeBuilder struct {
	src         []byte
	streaming   bool
	omitEmbeds  bool
	highlighter Highlighter

	definitions []*ast.LinkReferenceDefinition
	linkBytes   int
}

func (b *treeBuilder) buildTree(earlierDefinitions map[string]parser.LinkDefinition) *node {
	pc := &parseContext{Context: parser.NewContext(), streaming: b.streaming, earlierDefinitions: earlierDefinitions}
	root := &node{hasBlockChildren: true}
	b.addBlocks(root, getParser().Parse(b.src, parser.WithContext(pc)))
	return root
}

func (b *treeBuilder) addBlocks(into *node, parent ast.Node) {
	// Only top-level blocks get dir="auto": when a browser detects an element's text direction, it ignores descendants that have
	// their own dir attribute.
	dir := ""
	if parent.Kind() == ast.KindDocument {
		dir = ` dir="auto"`
	}
	at := into.offset
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		into.offset = b.getSourceOffset(n) // children added next inherit this offset
		b.addBlock(into, n, dir)
	}
	into.offset = at
}

func (b *treeBuilder) getSourceOffset(n ast.Node) int {
	// goldmark gives a table the source offset of the paragraph that it was parsed from, so use the offset of the table's first
	// cell.
	if n.Kind() == gfm.KindTable {
		n = n.FirstChild().FirstChild()
	}
	return min(max(n.Pos(), 0), len(b.src))
}

func (b *treeBuilder) addBlock(into *node, n ast.Node, attrs string) {
	switch n := n.(type) {
	case *ast.Paragraph:
		if _, ok := n.Attribute(continuedAttr); ok {
			attrs += ` class="md-runs-on"`
		}
		b.addLeafBlockContent(into.addElement("p", attrs), n)
	case *ast.Heading:
		b.addLeafBlockContent(into.addElement("h"+strconv.Itoa(n.Level), attrs), n)
	case *ast.ThematicBreak:
		into.addElement("hr", "")
	case *ast.Blockquote:
		b.addBlocks(into.addContainer("blockquote", attrs, 1), n)
	case *ast.List:
		tag := "ul"
		if n.IsOrdered() {
			tag = "ol"
			if n.Start != 1 {
				attrs += formatAttr("start", strconv.Itoa(n.Start))
			}
		}
		b.addBlocks(into.addContainer(tag, attrs, 1), n)
	case *ast.ListItem:
		class := ""
		if extension.IsTask(n) {
			class = ` class="md-task"`
		}
		b.addBlocks(into.addContainer("li", class, 1), n)
	case *ast.CodeBlock:
		lang, _ := n.Language(b.src)
		b.addCodeBlock(into, removeLineWrapMarkers(lang), n.Value.Segments())
	case *mathBlock:
		b.addFormula(into, "div", n.formula)
	case *gfm.Table:
		b.addTable(into.addContainer("div", ` class="md-table" tabindex="0"`+attrs, 0).addContainer("table", "", 1), n)
	case *ast.LinkReferenceDefinition:
		b.definitions = append(b.definitions, n)
	}
}

func (b *treeBuilder) addTable(into *node, table *gfm.Table) {
	header := table.FirstChild()
	b.addTableRow(into.addElement("thead", ""), "th", header)
	rows := header.NextSibling()
	if rows == nil {
		return
	}
	var group *node
	for row := rows.FirstChild(); row != nil; row = row.NextSibling() {
		if group == nil || len(group.children) == groupRows || row.Pos()-group.offset >= splitThresholdBytes {
			// A leadCount of the full group keeps the boundaries of later groups in place, as for a code block.
			group = into.addContainer("tbody", "", groupRows)
			group.offset = row.Pos()
		}
		b.addTableRow(group, "td", row).offset = row.Pos()
	}
}

func (b *treeBuilder) addTableRow(into *node, tag string, row ast.Node) *node {
	tr := into.addElement("tr", "")
	for n := row.FirstChild(); n != nil; n = n.NextSibling() {
		cell, class := n.(*gfm.TableCell), ""
		if cell.Alignment != gfm.AlignNone {
			class = formatAttr("class", "md-"+cell.Alignment.String())
		}
		b.addLeafBlockContent(tr.addElement(tag, class), cell)
	}
	return tr
}
