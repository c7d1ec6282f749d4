# shellcheck shell=bash
# The SKILL.md files of OpenClaw's npm package, which must all load. Nothing in it is run.
export CHELA_TEST_OPENCLAW_SKILLS="$TOOLS/openclaw-skills-2026.9.6"
if [ ! -d "$CHELA_TEST_OPENCLAW_SKILLS" ]; then
	(
		packed=$(mktemp -d "$TOOLS/openclaw.XXXXXX")
		trap 'rm -rf "$packed"' EXIT
		cd "$packed" || exit
		npm pack --silent --ignore-scripts openclaw@2026.9.6 >/dev/null
		tar -tzf ./*.tgz | grep '/SKILL\.md$' >files
		tar -xzf ./*.tgz -T files
		mv package "$CHELA_TEST_OPENCLAW_SKILLS"
	)
fi
