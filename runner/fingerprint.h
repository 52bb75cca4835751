/* What a commit remembers of its run, so that a later call can skip it. */
#pragma once

#include "config/job.h"
#include "runner/inputs.h"
#include "runner/output/output.h"

/* The key tells this run from the job's others. The fingerprint covers the plan, the parameters, the
 * settings that shape or guard the output, and the name, size and time of each input file. */
SW_MUST_CHECK sw_status sw_make_commit_record(sw_heap *heap, const sw_job *job, const sw_script *script,
                                              const sw_plan *plan, const sw_inputs *inputs,
                                              sw_commit_record *record);

/* Makes a record's fingerprint depend on that of an earlier one too. */
void sw_chain_fingerprint(sw_commit_record *record, const sw_commit_record *earlier);

/* Equal for jobs that write to the same path in the same way. */
uint64_t sw_hash_output_settings(const sw_job_output *output);
