/*
 * fragment.c
 *		Parsing the pieces of SQL that text arguments hold.
 *
 * The server's parser reads each fragment alone, and only the resulting tree
 * is used, so no fragment can reach into the SQL round it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "common/keywords.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "parser/parser.h"
#include "parser/scanner.h"
#include "parser/scansup.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "core/fragment.h"
#include "core/names.h"

#define MAX_FRAGMENT_BYTES (1024 * 1024)

typedef struct Piece
{
	const char *argument;
	const char *text;
	int start; /* the location of the text's first byte */
	Node *tree;
} Piece;

/* A token's place, and its character if it is a single one. */
typedef struct Token
{
	int code;
	int start;
} Token;

#define SPELLING_HINT "In SQL, write AND for &&, OR for ||, and = for ==."

/* For what SSIS, DataStage and T-SQL spell otherwise.  "culprit" is the text from the error on. */
static void
hint_at_sql_spelling(const Piece *piece, const char *culprit)
{
	int code = geterrcode();
	bool is_syntax = code == ERRCODE_SYNTAX_ERROR;
	bool is_misfit = is_syntax || code == ERRCODE_UNDEFINED_FUNCTION;
	bool has_c_operator = strstr(piece->text, "&&") != NULL || strstr(piece->text, "==") != NULL;

	/* Outside a condition, || more likely is meant as it is in SQL. */
	bool has_or = strcmp(piece->argument, "condition") == 0 && strstr(piece->text, "||") != NULL;

	if (is_syntax && *culprit == '[' && culprit > piece->text && culprit[-1] == '@')
		errhint("For a variable, write etl.param('name').");
	else if (is_syntax && *culprit == '[')
		errhint("Put a column's name in double quotes, not in brackets.");
	else if (is_syntax && *culprit == ':' && strchr(piece->text, '?') != NULL)
		errhint("For a ? b : c, write CASE WHEN a THEN b ELSE c END.");
	else if ((has_c_operator && (is_misfit || code == ERRCODE_UNDEFINED_COLUMN)) ||
			 (has_or && (is_misfit || code == ERRCODE_DATATYPE_MISMATCH)))
		errhint(SPELLING_HINT);
}

/* An error callback that points into the fragment, not into the user's call. */
void
fragments_error_position(void *set)
{
	const Fragments *fragments = set;
	int position = geterrposition();

	for (int i = list_length(fragments->pieces) - 1; i >= 0 && position > 0; i--)
	{
		const Piece *piece = list_nth(fragments->pieces, i);
		int offset = position - 1 - piece->start;

		if (offset < 0)
			continue;
		if (fragments->parsing)
			offset = pg_mbcharcliplen(piece->text, strlen(piece->text), offset);
		offset = Min(offset, strlen(piece->text));
		internalerrposition(pg_mbstrlen_with_len(piece->text, offset) + 1);
		internalerrquery(piece->text);
		errcontext("argument \"%s\"", piece->argument);
		hint_at_sql_spelling(piece, piece->text + offset);
		break;
	}
	errposition(0);
}

/* Source text for parse analysis under which a position counts bytes. */
const char *
fragments_blank_text(const Fragments *set)
{
	return psprintf("%*s", set->length + 1, "");
}

bool
fragments_contain(const Fragments *set, const char *text)
{
	ListCell *cell;

	foreach(cell, set->pieces)
	{
		if (strstr(((Piece *) lfirst(cell))->text, text) != NULL)
			return true;
	}
	return false;
}

List *
fragments_trees(const Fragments *set)
{
	List *trees = NIL;
	ListCell *cell;

	foreach(cell, set->pieces)
		trees = lappend(trees, ((Piece *) lfirst(cell))->tree);
	return trees;
}

static COMPAT_NORETURN void
refuse(const char *argument, const char *text, const char *expected)
{
	ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR), errmsg("%s must be %s", argument, expected),
					errdetail("It is \"%s\".", text_for_message(text))));
}

static void
check_length(const char *argument, const char *text)
{
	if (strlen(text) > (Size) MAX_FRAGMENT_BYTES)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("%s is longer than %d bytes", argument, MAX_FRAGMENT_BYTES)));
}

/* Parse prefix and text; NULL unless they make exactly one tree. */
static Node *
parse(Fragments *set, const char *argument, const char *prefix, const char *text, RawParseMode mode)
{
	ErrorContextCallback context = {error_context_stack, fragments_error_position, set};
	Piece *piece = palloc0(sizeof(Piece));
	List *trees;

	check_length(argument, text);
	piece->argument = argument;
	piece->text = text;
	piece->start = set->length + strlen(prefix);
	set->length = piece->start + strlen(text) + 1;
	set->pieces = lappend(set->pieces, piece);

	set->parsing = true;
	error_context_stack = &context;
	trees = raw_parser(psprintf("%*s%s", piece->start, prefix, text), mode);
	error_context_stack = context.previous;
	set->parsing = false;

	if (list_length(trees) != 1)
		return NULL;
	piece->tree = IsA(linitial(trees), RawStmt) ? linitial_node(RawStmt, trees)->stmt
												: (Node *) linitial(trees);
	return piece->tree;
}

/* A SELECT without its keyword, in which only the named clause may appear. */
static List *
parse_clause(Fragments *set, const char *argument, const char *text, bool is_sort,
			 const char *expected)
{
	SelectStmt *select = castNode(
		SelectStmt, parse(set, argument, is_sort ? "ORDER BY " : "", text, RAW_PARSE_PLPGSQL_EXPR));
	SelectStmt rest = *select;

	if (is_sort)
		rest.sortClause = NIL;
	else
		rest.targetList = NIL;
	if (!equal(&rest, makeNode(SelectStmt)))
		refuse(argument, text, expected);
	return is_sort ? select->sortClause : select->targetList;
}

/* Is it one of these operators, which have a space on each side? */
static bool
is_operator(const Node *node, const char *names)
{
	return node != NULL && IsA(node, A_Expr) && ((const A_Expr *) node)->kind == AEXPR_OP &&
		   strstr(names, psprintf(" %s ", strVal(llast(((const A_Expr *) node)->name)))) != NULL;
}

static bool
is_test(const Node *node)
{
	if (node == NULL)
		return false;
	if (IsA(node, A_Expr) && ((const A_Expr *) node)->kind != AEXPR_OP)
		return ((const A_Expr *) node)->kind != AEXPR_NULLIF;
	return IsA(node, NullTest) || IsA(node, BooleanTest) || IsA(node, BoolExpr) ||
		   is_operator(node, " = <> < <= > >= ");
}

/*
 * "a IS NULL || b IS NULL" is valid SQL, which joins "true" to b and tests that.
 * So is "a = 'x' || b IS NULL", which asks whether the comparison is null.
 */
static bool
joins_tests_as_text(Node *node, void *context)
{
	const Node *tested;

	if (node == NULL)
		return false;
	if (is_operator(node, " || ") &&
		(is_test(((A_Expr *) node)->lexpr) || is_test(((A_Expr *) node)->rexpr)))
		return true;
	tested = IsA(node, NullTest) ? (Node *) ((NullTest *) node)->arg : NULL;
	if (is_test(tested) && IsA(tested, A_Expr) &&
		is_operator(((const A_Expr *) tested)->rexpr, " || "))
		return true;
	return raw_expression_tree_walker(node, joins_tests_as_text, NULL);
}

/* The functions below return NULL or NIL for a NULL text. */
Node *
fragment_condition(Fragments *set, const char *text)
{
	List *targets;

	if (text == NULL)
		return NULL;
	targets = parse_clause(set, "condition", text, false, "one expression");
	if (list_length(targets) != 1 || linitial_node(ResTarget, targets)->name != NULL)
		refuse("condition", text, "one expression");
	if (joins_tests_as_text((Node *) targets, NULL))
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg("|| between two tests would join them as text"),
						errdetail("The condition is \"%s\".", text_for_message(text)),
						errhint(SPELLING_HINT " If text is meant, use concat().")));
	return linitial_node(ResTarget, targets)->val;
}

List *
fragment_select_list(Fragments *set, const char *argument, const char *text)
{
	return text ? parse_clause(set, argument, text, false, "a select list") : NIL;
}

List *
fragment_sort_list(Fragments *set, const char *argument, const char *text)
{
	return text ? parse_clause(set, argument, text, true, "an ORDER BY list") : NIL;
}

static List *
tokenize(const char *argument, const char *text)
{
	Piece piece = {.argument = argument, .text = text};
	Fragments set = {.pieces = list_make1(&piece), .parsing = true};
	ErrorContextCallback context = {error_context_stack, fragments_error_position, &set};
	core_yy_extra_type extra;
	core_yyscan_t scanner;
	List *tokens = NIL;
	Token *token;

	check_length(argument, text);
	error_context_stack = &context;
	scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
	do
	{
		core_YYSTYPE value;

		token = palloc(sizeof(Token));
		token->code = core_yylex(&value, &token->start, scanner);
		tokens = lappend(tokens, token);
	} while (token->code != 0);
	token->start = strlen(text);
	scanner_finish(scanner);
	error_context_stack = context.previous;
	return tokens;
}

static const Token *
token_at(const List *tokens, int index)
{
	return list_nth(tokens, index);
}

/* Is it one word, or words with dots between them? */
static bool
looks_like_name(const List *tokens)
{
	int count = list_length(tokens) - 1;

	for (int i = 1; i < count; i += 2)
	{
		if (token_at(tokens, i)->code != '.')
			return false;
	}
	return count % 2 == 1;
}

/* Table names follow regclass input, which needs no quotes round a keyword. */
RangeVar *
fragment_table_name(const char *argument, const char *text)
{
	List *parts;
	List *names = NIL;
	ListCell *cell;

	if (!looks_like_name(tokenize(argument, text)) ||
		!SplitIdentifierString(pstrdup(text), '.', &parts))
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg("invalid %s: \"%s\"", argument, text_for_message(text)),
						errhint("Put a name with spaces or signs in double quotes.")));
	foreach(cell, parts)
		names = lappend(names, makeString(lfirst(cell)));
	return makeRangeVarFromNameList(names);
}

/* A RangeVar for a name, else the SelectStmt of one query. */
Node *
fragment_source(Fragments *set, const char *argument, const char *text)
{
	Node *statement;

	if (looks_like_name(tokenize(argument, text)))
		return (Node *) fragment_table_name(argument, text);
	statement = parse(set, argument, "", text, RAW_PARSE_DEFAULT);
	if (statement == NULL || !IsA(statement, SelectStmt))
		refuse(argument, text, "a table name, or one query that only reads");
	return statement;
}

static char *
token_text(const char *text, const List *tokens, int first, int end)
{
	int start = token_at(tokens, first)->start;

	return pnstrdup(text + start, token_at(tokens, end)->start - start);
}

static void
explain_definition(void *definition)
{
	if (geterrcode() != ERRCODE_SYNTAX_ERROR && geterrcode() != ERRCODE_UNDEFINED_OBJECT)
		return;
	errdetail("Each item is a name and perhaps a type, but one is: %s.",
			  text_for_message(definition));
	errhint("%s Put a name with spaces or signs in double quotes.",
			geterrcode() == ERRCODE_SYNTAX_ERROR
				? "Constraints and defaults belong on the target table."
				: "Types have their PostgreSQL names.");
}

/* One "name [type]", from the tokens between first and end. */
static void
add_definition(Shape *shape, const char *argument, const char *text, const List *tokens, int first,
			   int end)
{
	Fragments set = {0};
	ErrorContextCallback context = {error_context_stack, explain_definition,
									token_text(text, tokens, first, end)};
	const SelectStmt *label;
	Column *column;

	if (first == end)
		refuse(argument, text, "a list of column names with optional types");
	error_context_stack = &context;
	label = castNode(SelectStmt,
					 parse(&set, argument, "0 AS ", token_text(text, tokens, first, first + 1),
						   RAW_PARSE_PLPGSQL_EXPR));
	column = shape_add(shape, linitial_node(ResTarget, label->targetList)->name, InvalidOid, -1,
					   InvalidOid);
	if (first + 1 < end)
	{
		TypeName *type =
			castNode(TypeName, parse(&set, argument, "", token_text(text, tokens, first + 1, end),
									 RAW_PARSE_TYPE_NAME));

		typenameTypeIdAndMod(NULL, type, &column->type, &column->typmod);
		if (type->setof || get_typtype(column->type) == TYPTYPE_PSEUDO)
			ereport(ERROR, (errcode(ERRCODE_INVALID_COLUMN_DEFINITION),
							errmsg("column \"%s\" in %s cannot be of type %s", column->name,
								   argument, TypeNameToString(type))));
		column->collation = get_typcollation(column->type);
	}
	error_context_stack = context.previous;
}

/*
 * Column definitions: 'year int, note'.  A column without a type gets
 * InvalidOid.  The grammar has no such list, so it is cut at its commas.
 */
Shape *
fragment_definitions(const char *argument, const char *text)
{
	Shape *shape = shape_create();
	List *tokens;
	int first = 0;
	int depth = 0;

	if (text == NULL)
		return NULL;
	tokens = tokenize(argument, text);
	for (int i = 0; i < list_length(tokens); i++)
	{
		int code = token_at(tokens, i)->code;

		depth += (code == '(') - (code == ')');
		if (code == 0 || (code == ',' && depth == 0))
		{
			add_definition(shape, argument, text, tokens, first, i);
			first = i + 1;
		}
	}
	shape_require_distinct_names(shape);
	return shape;
}
