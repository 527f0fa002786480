# `sam build` makes build-<logical id> for each function of template.yaml.
build-%:
	@"$$(dirname "$(strip $(MAKEFILE_LIST))")/build.sh" $* 2>&1
