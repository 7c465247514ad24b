/*
 * compat.h
 *		Every difference between the supported server versions, 15 to 18.
 */
#ifndef ETL_COMPAT_H
#define ETL_COMPAT_H

#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "executor/execPartition.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/varlena.h"

#if PG_VERSION_NUM < 150000
#error "etl needs PostgreSQL 15 or later"
#endif

#if SIZEOF_DATUM != 8 || !defined(HAVE_INT128)
#error "etl needs a 64-bit platform"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"

#define compat_function_aclcheck(function, role) \
	object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE)
#define compat_root_to_leaf_map(leaf, estate) ExecGetRootToChildMap(leaf, estate)
#define compat_insert_index_tuples(info, slot, estate) \
	ExecInsertIndexTuples(info, slot, estate, false, false, NULL, NIL, false)
#define compat_count_returned_tuples(relation, n) \
	((relation)->pgstat_info->counts.tuples_returned += (n))
#define compat_copy_permissions(query, pstate) ((query)->rteperminfos = (pstate)->p_rteperminfos)
#else
#define compat_function_aclcheck(function, role) pg_proc_aclcheck(function, role, ACL_EXECUTE)
#define compat_root_to_leaf_map(leaf, estate)	 ((leaf)->ri_RootToPartitionMap)
#define compat_insert_index_tuples(info, slot, estate) \
	ExecInsertIndexTuples(info, slot, estate, false, false, NULL, NIL)
#define compat_count_returned_tuples(relation, n) \
	((relation)->pgstat_info->t_counts.t_tuples_returned += (n))
#define compat_copy_permissions(query, pstate) ((void) 0)

/* Later versions declare it themselves. */
extern void _PG_init(void);
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"

#define COMPAT_NORETURN pg_noreturn

/* A grouped query's expression in terms of the query's inputs. */
#define compat_ungroup(query, node) \
	((query)->hasGroupRTE ? flatten_group_exprs(NULL, query, node) : (node))
#define compat_executor_run(desc, count) ExecutorRun(desc, ForwardScanDirection, count)
#define compat_inherit_disabled_nodes(path, child) \
	((path)->disabled_nodes = (child)->disabled_nodes)
#define compat_index_beginscan(table, index, snapshot, nkeys) \
	index_beginscan(table, index, snapshot, NULL, nkeys, 0)
#define compat_check_index_constraints(info, slot, estate, other, arbiters) \
	ExecCheckIndexConstraints(info, slot, estate, other, &(ItemPointerData){0}, arbiters)
#else
#define COMPAT_NORETURN							   pg_attribute_noreturn()
#define compat_ungroup(query, node)				   (node)
#define compat_inherit_disabled_nodes(path, child) ((void) 0)

#define compat_index_beginscan(table, index, snapshot, nkeys) \
	index_beginscan(table, index, snapshot, nkeys, 0)
#define compat_check_index_constraints ExecCheckIndexConstraints

/* Only a plan that is run once, to its end, may use workers. */
#define compat_executor_run(desc, count) \
	ExecutorRun(desc, ForwardScanDirection, count, (count) == 0)
#endif

#endif /* ETL_COMPAT_H */
