/*
 * etl.c
 *		What the server needs to load the library.
 */
#include "postgres.h"

#include "fmgr.h"

#include "api/aggregate_scan.h"
#include "api/stream_scan.h"
#include "compat.h"
#include "pivot/worker.h"
#include "source/partial_scan.h"

PG_MODULE_MAGIC;

void
_PG_init(void)
{
	partial_scan_register(pivot_worker_create);
	stream_scan_register();
	aggregate_scan_register();
}
