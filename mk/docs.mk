.PHONY: docs

docs: all
	$(BUILD)/spillway functions > docs/reference.md
