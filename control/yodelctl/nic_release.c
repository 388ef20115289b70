#include "control/yodelctl/nic_release.h"

#include <stdio.h>
#include <unistd.h>

#include "control/nic/release.h"

struct tally {
	json_t *released, *warnings;
	struct error failure, in_use; /* empty if there was none */
};

static void note(void *context, const struct pci_address *device, enum release_outcome outcome,
		 const char *text)
{
	struct tally *tally = context;

	if (outcome == RELEASE_DONE)
		json_array_append_new(tally->released, json_pack("{ss so}", "device", device->text,
								 "text", rpc_text(text)));
	else if (outcome == RELEASE_FAILED || outcome == RELEASE_INCOMPLETE)
		error_format(&tally->failure, "%s%s%s", tally->failure.text,
			     *tally->failure.text ? ". " : "", text);
	else
		json_array_append_new(tally->warnings, rpc_text(text));
	if (outcome == RELEASE_IN_USE)
		error_format(&tally->in_use, "%s", text);
}

/* A NIC that is in use is a failure only if there was nothing else to do. */
int nic_release_run(json_t **result, struct error *error)
{
	json_auto_t *released = json_array(), *warnings = json_array();
	struct tally tally = { .released = released, .warnings = warnings };

	if (geteuid() != 0)
		return error_set(error, RPC_FAILED, "only root can give a NIC back; use sudo");
	release_abandoned_nics(note, &tally);
	if (*tally.failure.text)
		return error_set(error, RPC_FAILED, "%s", tally.failure.text);
	if (*tally.in_use.text && !json_array_size(released))
		return error_set(error, RPC_FAILED, "%s", tally.in_use.text);
	*result = json_pack("{sO sO}", "released", released, "warnings", warnings);
	return 0;
}

void nic_release_show(const json_t *result)
{
	const json_t *released = json_object_get(result, "released");

	for (size_t i = 0; i < json_array_size(released); i++)
		puts(json_string_value(json_object_get(json_array_get(released, i), "text")));
	if (!json_array_size(released))
		puts("there is no NIC to give back");
}
