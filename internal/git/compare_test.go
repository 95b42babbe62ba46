package git_test

import (
	"fmt"
	"os/exec"
	"reflect"
	"slices"
	"testing"

	"example.com/wheelhouse/internal/git"
	"example.com/wheelhouse/internal/host"
)

const compareSetupScript = `export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a
git init -q -b main; mkdir d; echo 1 >d/f; echo 2 >a; git add .; git commit -qm first
`

func TestCompareWithWorkTree(t *testing.T) {
	for name, test := range map[string]struct {
		script   string
		expected []string
	}{
		"only the modification time": {"touch -t 200001010000 a", nil},
		"file becomes directory":     {"rm a; mkdir a; echo 3 >a/f", []string{"a 100644>", "a/f >100644"}},
		"directory becomes file":     {"rm -r d; echo 3 >d", []string{"d >100644", "d/f 100644>"}},
		"file becomes link":          {"rm a; ln -s d a", []string{"a 100644>120000"}},
		"intent to add":              {"echo 3 >b; git add -N b", []string{"b >100644"}},
		"staged ignored file":        {"echo b >.git/info/exclude; echo 3 >b; git add -f b", []string{"b >100644"}},
		"split index":                {"git config core.splitIndex true; git update-index --split-index; echo 3 >a", []string{"a 100644>100644"}},
		"sparse checkout":            {"git sparse-checkout set --sparse-index other; echo 3 >a", []string{"a 100644>100644"}},
		"unusual names":              {`echo 3 >"$(printf 'new\nline')"; echo 4 >-n; echo 5 >'q"'`, []string{"-n >100644", "new\nline >100644", `q" >100644`}},
		"nested repository":          {"git init -q é; git -C é commit -q --allow-empty -m first", []string{"é >160000"}},
		"empty nested repository":    {"git init -q nested; echo 3 >z", []string{"z >100644"}},
		"binary file":                {`printf 'a\0\0b' >a`, []string{"a 100644>100644"}},
		"NULs in a text file":        {`seq 5000 >a; printf '\0\0end' >>a`, []string{"a 100644>100644"}},
		"large file":                 {"seq 100000 >a", []string{"a 100644>100644"}},
		"mode only":                  {"chmod +x a", []string{"a 100644>100755"}},
		"rename past another file":   {"mv a z; echo 3 >d/f", []string{"d/f 100644>100644", "z 100644>100644"}},
		"merge conflict": {
			"git checkout -qb other; echo 3 >a; git commit -qam other; git checkout -q main; echo 4 >a; git commit -qam main; git merge other || :",
			[]string{"a 100644>100644"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			setup := exec.Command("sh", "-ec", compareSetupScript+test.script)
			setup.Dir = t.TempDir()
			if output, err := setup.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			template := host.Command{Dir: setup.Dir}
			template.Sandbox.Disabled = true
			repository, err := git.Open(t.Context(), host.Local{}, template)
			if err != nil {
				t.Fatal(err)
			}
			changes, err := repository.Compare(t.Context(), git.HeadRevision, git.WorkTreeRevision)
			var actual []string
			for _, change := range changes {
				actual = append(actual, fmt.Sprintf("%s %s>%s", change.GetPath(), change.Old.Mode, change.New.Mode))
			}
			if err != nil || !slices.Equal(actual, test.expected) {
				t.Errorf("the changes are %q (%v), expected %q", actual, err, test.expected)
			}

			expectedReview := git.Review{Changes: changes}
			if len(changes) > 0 && !changes[0].Binary && !changes[0].IsSubmodule() && name != "large file" {
				if expectedReview.FirstPatch, err = repository.LoadPatch(t.Context(), changes[0]); err != nil {
					t.Fatal(err)
				}
			}
			if review, err := repository.LoadReview(t.Context(), git.HeadRevision, git.WorkTreeRevision); err != nil || !reflect.DeepEqual(review, expectedReview) {
				t.Errorf("the review is %+v with the patch %+v (%v), expected the patch %+v", review, review.FirstPatch, err, expectedReview.FirstPatch)
			}
		})
	}
}
