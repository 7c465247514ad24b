/*
 * function.c
 *		Telling our own SQL functions, and standing in for a call of one.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/objectaccess.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "core/function.h"

/*
 * The schema would not tell, since users may add overloads to it.  No lock
 * protects a function, so it may be gone by now.
 */
bool
is_etl_function(Oid function, const char *name)
{
	const char *actual = function >= FirstNormalObjectId ? get_func_name(function) : NULL;
	Oid extension;

	if (actual == NULL || strcmp(actual, name) != 0)
		return false;
	extension = getExtensionOfObject(ProcedureRelationId, function);
	return OidIsValid(extension) && extension == get_extension_oid("etl", true);
}

/* A plan node that does a function's work checks what the executor would, at each start. */
void
function_check_execute(Oid function, ObjectType kind)
{
	AclResult access = compat_function_aclcheck(function, GetUserId());

	if (access != ACLCHECK_OK)
		aclcheck_error(access, kind, get_func_name(function));
	InvokeFunctionExecuteHook(function);
}
