/*
 * footprint.h
 *		What a query or an expression may touch.
 */
#ifndef ETL_FOOTPRINT_H
#define ETL_FOOTPRINT_H

#include "nodes/pg_list.h"

/* Start with a zeroed struct. */
typedef struct Footprint
{
	List *relations;	  /* OIDs, without their partitions */
	bool runs_user_code;  /* which may start commands or subtransactions */
	bool may_read;		  /* tables beyond those listed */
	bool may_see_writes;  /* through a snapshot of its own */
	bool parallel_unsafe; /* beyond what user code implies */
} Footprint;

extern void footprint_add(Footprint *footprint, Node *tree);
extern void footprint_add_domain(Footprint *footprint, Oid domain);
extern bool footprint_reads_table(const Footprint *footprint, Oid table);
extern bool footprint_reads_foreign_table(const Footprint *footprint);
extern bool footprint_is_parallel_safe(const Footprint *footprint);

#endif /* ETL_FOOTPRINT_H */
