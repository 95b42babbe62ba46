package termview

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi/parser"

	"example.com/wheelhouse/app/ui"
)

const (
	// maxEditableLines is how far up the cursor can move. Earlier lines are converted to HTML, which limits memory use.
	maxEditableLines = 100
	// maxLineCells is the length at which a line wraps.
	maxLineCells = 1 << 16
	// maxCursorColumn limits the column to which an escape sequence can move the cursor, and so the padding that it can add.
	maxCursorColumn = 200
)

type cell struct {
	character rune
	style     style
}

// screen applies text and control sequences to a list of lines, as a terminal of unlimited height would.
type screen struct {
	finishedLines []ui.HTML
	// editableLines follow finishedLines. The cursor is at editableLines[row][column], which may be past the end of the line.
	editableLines [][]cell
	row, column   int
	style         style
	// state and parameters describe the control sequence that is being parsed.
	state      parser.State
	parameters []byte
}

func newScreen() *screen { return &screen{editableLines: [][]cell{nil}, state: parser.GroundState} }

// renderLines returns the HTML of each line that a terminal would show after printing text.
func renderLines(text string) []ui.HTML {
	s := newScreen()
	s.printText(text)
	s.finishAllLines()
	return s.finishedLines
}

// printText applies text, which may end inside a control sequence but not inside a character.
func (s *screen) printText(text string) {
	state, parameters := s.state, s.parameters
	for text != "" {
		if state == parser.GroundState {
			if text = text[s.appendASCII(text):]; text == "" {
				break
			}
		}
		character, size := utf8.DecodeRuneInString(text)
		text = text[size:]
		// A line feed ends any sequence, so that an unterminated one cannot hide the rest of the output.
		if character == '\n' {
			state = parser.GroundState
		}
		if character > unicode.MaxASCII {
			if state == parser.GroundState && !unicode.IsControl(character) {
				s.printCharacter(character)
			}
			continue
		}
		nextState, action := parser.Table.Transition(state, byte(character))
		switch action {
		case parser.PrintAction:
			s.printCharacter(character)
		case parser.ExecuteAction:
			s.executeControlCharacter(character)
		case parser.ParamAction, parser.PrefixAction:
			parameters = append(parameters, byte(character))
		case parser.DispatchAction:
			if state == parser.CsiEntryState || state == parser.CsiParamState {
				s.executeControlSequence(character, string(parameters))
			}
		}
		if state = nextState; state == parser.EscapeState {
			parameters = parameters[:0]
		}
	}
	s.state, s.parameters = state, parameters
}

// finishAllLines converts the editable lines to HTML, and removes the blank lines at the end.
func (s *screen) finishAllLines() {
	for _, line := range s.editableLines {
		s.finishedLines = append(s.finishedLines, renderCells(line))
	}
	for len(s.finishedLines) > 0 && s.finishedLines[len(s.finishedLines)-1] == "" {
		s.finishedLines = s.finishedLines[:len(s.finishedLines)-1]
	}
}

// appendASCII is the fast path of printText. If the cursor is at the end of its line, appendASCII prints the printable ASCII
// characters at the start of text as far as they fit in the line. It returns their count.
func (s *screen) appendASCII(text string) (count int) {
	line := s.editableLines[s.row]
	if s.column != len(line) {
		return 0
	}
	for next := (cell{style: s.style}); count < len(text) && ' ' <= text[count] && text[count] <= '~' && len(line) < maxLineCells; count++ {
		next.character = rune(text[count])
		line = append(line, next)
	}
	s.editableLines[s.row], s.column = line, len(line)
	return count
}

func (s *screen) printCharacter(character rune) {
	if s.column >= maxLineCells {
		s.executeControlCharacter('\n')
	}
	line := s.editableLines[s.row]
	for len(line) <= s.column {
		line = append(line, cell{character: ' '})
	}
	line[s.column] = cell{character, s.style}
	s.editableLines[s.row] = line
	s.column++
}

func (s *screen) executeControlCharacter(character rune) {
	switch character {
	case '\t':
		s.printCharacter(character)
	case '\r':
		s.column = 0
	case '\b':
		s.column = max(s.column-1, 0)
	case '\n':
		if s.row, s.column = s.row+1, 0; s.row == len(s.editableLines) {
			s.editableLines = append(s.editableLines, nil)
		}
		if len(s.editableLines) > maxEditableLines {
			s.finishedLines = append(s.finishedLines, renderCells(s.editableLines[0]))
			s.editableLines[s.row] = s.editableLines[0][:0] // The new line reuses the memory of the finished line.
			s.editableLines, s.row = s.editableLines[1:], s.row-1
		}
	}
}

// executeControlSequence applies the sequence "ESC [ parameters command". Sequences that clear the whole screen or address an
// absolute row are ignored, so that earlier output stays visible.
func (s *screen) executeControlSequence(command rune, parameters string) {
	if command == 'm' {
		s.style.applyGraphicRendition(parameters)
		return
	}
	number, _ := strconv.Atoi(parameters) // An omitted parameter is 0.
	distance, line := min(max(number, 1), maxCursorColumn), s.editableLines[s.row]
	if command == 'E' || command == 'F' {
		s.column = 0
	}
	switch command {
	case 'A', 'F':
		s.row = max(s.row-distance, 0)
	case 'B', 'E':
		s.row = min(s.row+distance, len(s.editableLines)-1)
	case 'C':
		s.column = max(s.column, min(s.column+distance, maxCursorColumn))
	case 'D':
		s.column = max(s.column-max(number, 1), 0)
	case 'G':
		s.column = distance - 1
	case 'J':
		if number == 0 {
			s.editableLines = append(s.editableLines[:s.row], line[:min(s.column, len(line))])
		}
	case 'K':
		switch number {
		case 0:
			s.editableLines[s.row] = line[:min(s.column, len(line))]
		case 1:
			copy(line, slices.Repeat([]cell{{character: ' '}}, min(s.column+1, maxCursorColumn)))
		case 2:
			s.editableLines[s.row], s.column = nil, min(s.column, maxCursorColumn)
		}
	}
}

func renderCells(cells []cell) ui.HTML {
	parts, text := make([]string, 0, 8), make([]byte, 0, 256)
	for i := range cells {
		if character := cells[i].character; character < utf8.RuneSelf {
			text = append(text, byte(character))
		} else {
			text = utf8.AppendRune(text, character)
		}
		if i+1 < len(cells) && cells[i+1].style == cells[i].style {
			continue
		}
		escaped := string(ui.EscapeText(string(text)))
		if class := cells[i].style.getCSSClass(); class != "" {
			escaped = `<span class="` + class + `">` + escaped + "</span>"
		}
		parts, text = append(parts, escaped), text[:0]
	}
	return ui.HTML(strings.Join(parts, ""))
}
