# Four tables that depend on each other. Each depfile tells Make which files its table was made from.
SPILLWAY ?= spillway

all: out/regions.csv

out/spending.swt: out/orders.swt
out/regions.csv: out/spending.swt out/customers.swt

# The + lets Spillway take idle job slots of `make -j` as threads.
RUN = +$(SPILLWAY) run $*.plan -o $@ --depfile out/$*.d

out/%.swt: %.plan
	$(RUN)

out/%.csv: %.plan
	$(RUN)

clean:
	rm -rf out

.PHONY: all clean
-include $(wildcard out/*.d)
