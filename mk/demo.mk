.PHONY: demo

demo: all
	@SPILLWAY=$(abspath $(BUILD)/spillway) jobs/demo/run
