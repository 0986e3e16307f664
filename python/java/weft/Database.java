package weft;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.util.Iterator;
import java.util.TreeMap;

// A lakehouse's Tables folder, or one of its schemas.
public final class Database {
    public final String lakehouse;
    public final String schema; // Empty for dbo.
    public final String address;
    public final File folder;
    private final boolean isKnown;

    public Database(String name) {
        JsonNode found = Link.ask("database", "name", name);
        lakehouse = found.get("lakehouse").asText();
        isKnown = found.get("isKnown").asBoolean();
        String tables = Link.lakehouseAddress(lakehouse) + "/Tables";
        String wanted = Link.text(found, "schema");
        schema = wanted.isEmpty() ? "" : spell(Link.resolve(tables), wanted);
        address = schema.isEmpty() ? tables : tables + "/" + schema;
        folder = Link.resolve(address);
    }

    // Spark writes names in lower case, and a folder may have been made in another.
    private static String spell(File parent, String name) {
        String[] names = new File(parent, name).exists() ? null : parent.list();
        for (int i = 0; names != null && i < names.length; i++) {
            if (names[i].equalsIgnoreCase(name)) {
                return names[i];
            }
        }
        return name;
    }

    public static boolean isDelta(File table) {
        return new File(table, "_delta_log").isDirectory();
    }

    public boolean exists() {
        return isKnown && (schema.isEmpty() || (folder.isDirectory() && !isDelta(folder)));
    }

    public String tableAddress(String table) {
        boolean isExact = Link.resolve(address + "/" + table).exists();
        String listed = isExact ? table : (String) deltaTables().get(table.toLowerCase());
        return address + "/" + (listed == null ? table : listed);
    }

    // From the names in lower case to the names as they are. Shortcuts are among them.
    public TreeMap deltaTables() {
        TreeMap names = new TreeMap();
        Iterator tables = Link.ask("tables", "lakehouse", lakehouse).get("tables").iterator();
        while (tables.hasNext()) {
            JsonNode table = (JsonNode) tables.next();
            if (Link.text(table, "schema").equalsIgnoreCase(schema)) {
                names.put(table.get("name").asText().toLowerCase(), table.get("name").asText());
            }
        }
        return names;
    }

    // Where what no folder shows is written down: views, and tables of other formats or places.
    public File entries() {
        File all = Link.resolve(Link.lakehouseAddress(lakehouse) + "/.catalog");
        return new File(all, schema.isEmpty() ? "dbo" : schema.toLowerCase());
    }
}
