package weft;

import com.fasterxml.jackson.databind.JsonNode;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

// Stands before Spark's parser. Its catalogue has one level of databases, so this writes Fabric's
// [WORKSPACE.]LAKEHOUSE.SCHEMA.TABLE as LAKEHOUSE__SCHEMA.TABLE.
public class Names implements InvocationHandler {
    private static final String PART = "(?:`(?:[^`]|``)++`|\\w++)";
    private static final Pattern PARTS = Pattern.compile(PART);
    private static final Pattern TOKENS = Pattern.compile(
        "'(?:[^'\\\\]++|\\\\.)*+'|\"(?:[^\"\\\\]++|\\\\.)*+\"|--[^\\n]*|/\\*.*?\\*/"
        + "|(\\b(?:(?:SCHEMA|DATABASE)(?:\\s+IF(?:\\s+NOT)?\\s+EXISTS)?|USE|(?:TABLES|VIEWS)\\s+(?:IN|FROM))\\s+)?"
        + "(" + PART + "(?:\\." + PART + ")++)|" + PART,
        Pattern.CASE_INSENSITIVE | Pattern.DOTALL);
    private final Object parser;

    public Names(Object parser) {
        this.parser = parser;
    }

    private static boolean isLakehouse(String name) {
        Iterator each = Link.ask("database", "name", "default").get("lakehouses").iterator();
        while (each.hasNext()) {
            if (((JsonNode) each.next()).asText().equalsIgnoreCase(name)) {
                return true;
            }
        }
        return false;
    }

    private static String shorten(String chain, boolean endsAtSchema) {
        ArrayList parts = new ArrayList();
        for (Matcher part = PARTS.matcher(chain); part.find();) {
            parts.add(part.group());
        }
        int first = parts.size() - (endsAtSchema ? 2 : 3);
        if (first < 0 || first > 1) {
            return chain;
        }
        String lakehouse = ((String) parts.get(first)).replace("`", "");
        String joined = lakehouse + "__" + ((String) parts.get(first + 1)).replace("`", "");
        // LAKEHOUSE.TABLE.COLUMN has the same shape.
        if (!isLakehouse(lakehouse) || !(endsAtSchema || new Database(joined).exists())) {
            return chain;
        }
        return "`" + joined + "`" + (endsAtSchema ? "" : "." + parts.get(parts.size() - 1));
    }

    public static String rewrite(String sql) {
        if (sql.matches("(?is)\\s*(\\w+\\s+){1,3}MATERIALIZED\\s+LAKE\\s+VIEW.*")) {
            throw new UnsupportedOperationException("weft does not support MATERIALIZED LAKE VIEW");
        }
        StringBuilder out = new StringBuilder();
        int done = 0;
        for (Matcher token = TOKENS.matcher(sql); token.find();) {
            if (token.group(2) != null) {
                out.append(sql.substring(done, token.start(2)));
                out.append(shorten(token.group(2), token.group(1) != null));
                done = token.end();
            }
        }
        // V-Order only arranges the rows inside files.
        return out.append(sql.substring(done)).toString()
            .replaceFirst("(?is)^(\\s*OPTIMIZE\\s.*)\\sVORDER[\\s;]*$", "$1");
    }

    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        if (method.getName().matches("parse(Plan|Query|TableIdentifier|MultipartIdentifier)")) {
            arguments[0] = rewrite((String) arguments[0]);
        }
        try {
            return method.invoke(parser, arguments);
        } catch (InvocationTargetException wrapped) {
            throw wrapped.getCause();
        }
    }
}
