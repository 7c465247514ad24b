/*
 * step.c
 *		The arguments of etl.step_files, and the files that they stand for.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/fragment.h"
#include "core/names.h"
#include "files/binding.h"
#include "files/ledger.h"
#include "files/step.h"

static const Column *
decode_other_type(Options *options)
{
	const char *type = option_text(options, "other_type");
	Shape *parsed;

	if (type == NULL)
		return NULL;
	parsed = fragment_definitions("other_type", psprintf("other %s", type));
	if (parsed->ncolumns != 1 || !OidIsValid(parsed->columns[0].type))
		options_damaged("Member \"other_type\" is not the name of a type.");

	/* A regtype has no modifier, but its name "character" would imply one. */
	parsed->columns[0].typmod = -1;
	return &parsed->columns[0];
}

static const char *
decode_column_name(Options *options, const char *key)
{
	const char *name = option_text(options, key);
	Shape *parsed = fragment_definitions(key, name);

	if (parsed == NULL)
		return NULL;
	if (parsed->ncolumns != 1 || OidIsValid(parsed->columns[0].type))
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR), errmsg("%s must be one column name", key)));
	return parsed->columns[0].name;
}

FilesStep *
files_step_decode(Options *options)
{
	FilesStep *step = palloc0(sizeof(FilesStep));

	options_allow(options, WORDS("step", "name", "path", "format", "columns", "other_type",
								 "unmatched", "missing", "file_column", "line_column", "order_by",
								 "ledger", "allow_no_files"));
	step->path = option_required_text(options, "path");
	step->takes_parameters = true;
	step->allows_no_files = option_bool(options, "allow_no_files", false);
	step->format = format_decode(option_object(options, "format"));
	step->columns = fragment_definitions("columns", option_text(options, "columns"));
	step->other_type = decode_other_type(options);
	step->skip_unmatched = option_choice(options, "unmatched", WORDS("error", "skip")) != 0;
	step->null_missing = option_choice(options, "missing", WORDS("error", "null")) != 0;
	step->file_column = decode_column_name(options, "file_column");
	step->line_column = decode_column_name(options, "line_column");
	step->order = option_choice(options, "order_by", WORDS("name", "modified"));
	if (option_is_set(options, "ledger"))
		step->ledger = fragment_table_name("ledger", option_text(options, "ledger"));
	return step;
}

const RangeVar *
files_step_ledger(const FilesStep *step)
{
	return step->ledger;
}

FileSelection
files_step_select(const FilesStep *step, const Run *run)
{
	FilePattern pattern = step->takes_parameters ? path_bind(step->path, run->params)
												 : (FilePattern){step->path, step->path};
	FileSelection files = {run->only_file ? run->only_file : pattern.name};

	files.matched =
		run->only_file ? listing_single(run->only_file) : listing_match(pattern, step->order);
	if (files.matched == NIL && !step->allows_no_files)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_FILE), errmsg("no file matches \"%s\"", files.path),
				 errdetail("The path is on the server, and only regular files count."),
				 errhint("For the files in a folder, end it with /*.csv. If a load may find "
						 "none, pass allow_no_files => true.")));
	files.pending =
		step->ledger ? ledger_pending(step->ledger, files.matched, run->writes) : files.matched;
	return files;
}

List *
files_step_pending(const FilesStep *step, const Run *run)
{
	List *paths = NIL;
	ListCell *cell;

	foreach(cell, files_step_select(step, run).pending)
		paths = lappend(paths, pstrdup(((FileEntry *) lfirst(cell))->path));
	return paths;
}

char *
files_step_columns(const FilesStep *step, const Run *run, const Shape *target)
{
	Row origin = {0};
	const Shape *shape =
		file_columns_settle(step, target, NULL, files_step_select(step, run), &origin)->shape;
	List *definitions = NIL;

	for (int i = 0; i < shape->ncolumns; i++)
		definitions = lappend(
			definitions,
			psprintf("%s %s", quote_identifier(shape->columns[i].name),
					 format_type_with_typemod(shape->columns[i].type, shape->columns[i].typmod)));
	return definitions != NIL ? names_join(definitions, ", ") : NULL;
}

void
files_step_record(const FilesStep *step, const char *unrecorded)
{
	if (step->ledger != NULL && unrecorded != NULL)
		ledger_record(step->ledger, unrecorded);
}
