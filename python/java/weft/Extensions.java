package weft;

import java.lang.reflect.Proxy;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.parser.ParserInterface;
import scala.runtime.AbstractFunction1;
import scala.runtime.AbstractFunction2;

// What spark.sql.extensions names.
public class Extensions extends AbstractFunction1 {
    public Object apply(Object target) {
        SparkSessionExtensions extensions = (SparkSessionExtensions) target;
        extensions.injectParser(new AbstractFunction2() {
            public Object apply(Object session, Object parser) {
                return Proxy.newProxyInstance(ParserInterface.class.getClassLoader(),
                                              new Class[] {ParserInterface.class}, new Names(parser));
            }
        });
        extensions.injectPlanNormalizationRule(new AbstractFunction1() {
            public Object apply(Object session) {
                return new Clock();
            }
        });
        return scala.runtime.BoxedUnit.UNIT;
    }
}
