package skill

import (
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// Scheme goes before a skill's name to make the path by which the model reads it.
// Alone, it is the path of the whole list.
const Scheme = "skill:"

const maxDescriptionBytes = 400

// Section lists skills for the system prompt in about limit bytes. Descriptions are
// shortened alike until the list fits, and only then are names left out.
func Section(skills []Status, limit int) string {
	if len(skills) == 0 {
		return ""
	}
	text := `Skills are instructions for tasks. If one fits the request, first call read with the path "` + Scheme + `NAME", then follow it.`
	list := Catalog(skills, maxDescriptionBytes)
	if len(list) > limit {
		text += ` The path "` + Scheme + `" has this list in full.`
	}
	for each := maxDescriptionBytes; len(list) > limit && each > 0; {
		each = each * 9 / 10
		if each < 20 {
			each = 0
		}
		list = Catalog(skills, each)
	}
	if len(list) > limit {
		list = list[:strings.LastIndexByte(list[:limit], '\n')+1]
		list += fmt.Sprintf("and %d more", len(skills)-strings.Count(list, "\n"))
	}
	return text + "\n" + strings.TrimSpace(list)
}

// Catalog lists skills, one a line, with so many bytes of each description.
func Catalog(skills []Status, descriptionBytes int) string {
	var list strings.Builder
	for _, s := range skills {
		list.WriteString("- " + s.Name)
		if descriptionBytes > 0 {
			list.WriteString(": " + textfile.Excerpt(s.Description, descriptionBytes))
		}
		list.WriteByte('\n')
	}
	return list.String()
}
