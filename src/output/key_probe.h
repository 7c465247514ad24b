/*
 * key_probe.h
 *		Sorting rows into new and changed ones through the table's unique index.
 */
#ifndef ETL_KEY_PROBE_H
#define ETL_KEY_PROBE_H

#include "core/spool.h"
#include "output/output.h"

extern Oid key_probe_index(const Destination *destination);
extern bool key_probe_sort(Run *run, const Destination *destination, Oid index, Spool *rows,
						   Spool *new_rows, Spool *changed_rows);

#endif /* ETL_KEY_PROBE_H */
