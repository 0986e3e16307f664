// Whole scripts: parameters, functions and steps.
#include "dataflow/script/parser.h"

// Gives a pointer to a new, zeroed item at the end of an array.
#define APPEND(parser, type, items, count)                                                         \
    ((items) = syntax_grow((parser), (items), (count), sizeof(type)), (type *)&(items)[(count)++])

// parameter := declaration [ "(" expression ")" ]
static weft_status read_parameter(script_parser *parser, flow_script *script) {
    script_node *declaration = NULL;
    script_node *value = NULL;
    TRY(syntax_declaration(parser, &declaration));
    if (syntax_take(parser, "(") && !syntax_take(parser, ")")) {
        TRY(syntax_expression(parser, &value));
        TRY(syntax_expect(parser, ")"));
    }
    *APPEND(parser, script_parameter, script->parameters, script->parameter_count) =
        (script_parameter){declaration, value};
    return WEFT_OK;
}

static bool sees_declaration(script_parser parser) {
    return syntax_take_name(&parser) && syntax_take_keyword(&parser, "as");
}

// heading := name "(" ( type | declaration ) , ... ")" "as"
static weft_status read_heading(script_parser *parser, const char **name,
                                script_function *function) {
    TRY(syntax_expect_name(parser, "a function", name));
    TRY(syntax_expect(parser, "("));
    for (bool more = !syntax_sees(parser, ")"); more; more = syntax_take(parser, ",")) {
        script_node *argument = NULL;
        TRY(sees_declaration(*parser) ? syntax_declaration(parser, &argument)
                                      : syntax_type(parser, "", parser->at, &argument));
        *APPEND(parser, const script_node *, function->arguments, function->count) = argument;
    }
    TRY(syntax_expect(parser, ")"));
    return syntax_take_keyword(parser, "as") ? WEFT_OK : syntax_fail(parser, "'as' and a type");
}

static bool sees_function(script_parser parser) {
    g_auto(weft_error) ignored = {0};
    const char *name = NULL;
    parser.err = &ignored;
    return read_heading(&parser, &name, &(script_function){0}) == WEFT_OK;
}

// function := heading type "=" expression
static weft_status read_function(script_parser *parser, flow_script *script) {
    script_function *function =
        APPEND(parser, script_function, script->functions, script->function_count);
    script_position at = parser->at;
    const char *name = NULL;
    script_node *declaration = NULL;
    script_node *body = NULL;
    TRY(read_heading(parser, &name, function));
    TRY(syntax_type(parser, name, at, &declaration));
    TRY(syntax_expect(parser, "="));
    TRY(syntax_expression(parser, &body));
    function->declaration = declaration;
    function->body = body;
    return WEFT_OK;
}

static bool sees_keyword(script_parser parser) {
    return syntax_take_word(&parser) && syntax_sees(&parser, "(");
}

// inputs := ( name [ "@" name ] ) , ...
static weft_status read_inputs(script_parser *parser, script_step *step) {
    for (bool more = !sees_keyword(*parser); more; more = syntax_take(parser, ",")) {
        script_stream *input = APPEND(parser, script_stream, step->inputs, step->input_count);
        input->line = parser->at.line;
        input->column = parser->at.column;
        TRY(syntax_expect_name(parser, "a stream", &input->name));
        if (syntax_take(parser, "@")) {
            TRY(syntax_expect_name(parser, "the name of an output", &input->output));
        }
    }
    return WEFT_OK;
}

// step := [ inputs ] word "(" argument , ... ")" "~>" name [ "@" "(" name , ... ")" ]
static weft_status read_step(script_parser *parser, flow_script *script) {
    script_step *step = APPEND(parser, script_step, script->steps, script->step_count);
    TRY(read_inputs(parser, step));
    script_node *call = syntax_node(parser, SCRIPT_CALL, parser->at, NULL);
    step->call = call;
    TRY(syntax_expect_name(parser, "a transformation", &call->text));
    TRY(syntax_expect(parser, "("));
    TRY(syntax_arguments(parser, call));
    TRY(syntax_expect(parser, "~>"));
    TRY(syntax_expect_name(parser, "the name of the step", &step->name));
    if (!syntax_take(parser, "@")) {
        return WEFT_OK;
    }
    TRY(syntax_expect(parser, "("));
    for (bool more = !syntax_sees(parser, ")"); more; more = syntax_take(parser, ",")) {
        TRY(syntax_expect_name(parser, "the name of an output",
                               APPEND(parser, const char *, step->outputs, step->output_count)));
    }
    return syntax_expect(parser, ")");
}

static bool take_block(script_parser *parser, const char *keyword) {
    script_position at = parser->at;
    bool found = syntax_take_keyword(parser, keyword) && syntax_take(parser, "{");
    parser->at = found ? parser->at : at;
    return found;
}

// block := word "{" item , ... "}"
static weft_status read_block(script_parser *parser, flow_script *script,
                              weft_status (*read_item)(script_parser *, flow_script *)) {
    while (!syntax_take(parser, "}")) {
        TRY(read_item(parser, script));
        syntax_take(parser, ",");
    }
    return WEFT_OK;
}

// script := { block | function | step }
weft_status script_parse(const char *text, arena *memory, flow_script *out, weft_error *err) {
    script_parser parser;
    *out = (flow_script){0};
    TRY(syntax_start(&parser, text, memory, err));
    while (*parser.at.next) {
        if (take_block(&parser, "parameters")) {
            TRY(read_block(&parser, out, read_parameter));
        } else if (take_block(&parser, "functions")) {
            TRY(read_block(&parser, out, read_function));
        } else if (sees_function(parser)) {
            TRY(read_function(&parser, out));
            syntax_take(&parser, ",");
        } else {
            TRY(read_step(&parser, out));
        }
    }
    return WEFT_OK;
}

bool script_is_call(const script_node *node, const char *name) {
    return node && node->kind == SCRIPT_CALL && !node->stream &&
           g_ascii_strcasecmp(node->text, name) == 0;
}

const script_node *script_option(const script_node *call, const char *name) {
    for (size_t i = 0; i < call->count; i++) {
        const script_node *argument = call->children[i];
        if (argument->kind == SCRIPT_OPTION && g_ascii_strcasecmp(argument->text, name) == 0) {
            return argument->children[0];
        }
    }
    return NULL;
}

const script_node *script_clause(const script_node *call, const char *name) {
    for (size_t i = 0; i < call->count; i++) {
        if (script_is_call(call->children[i], name)) {
            return call->children[i];
        }
    }
    return NULL;
}
