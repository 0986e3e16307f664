package weft;

import org.apache.spark.sql.catalyst.expressions.*;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.types.DataTypes;
import scala.runtime.AbstractPartialFunction;

// The test clock: with spark.weft.now set, in microseconds, that is the current time.
public class Clock extends Rule {
    private static class Replacement extends AbstractPartialFunction {
        private final long now;

        Replacement(long now) {
            this.now = now;
        }

        public boolean isDefinedAt(Object expression) {
            return expression instanceof CurrentTimestampLike || expression instanceof CurrentDate
                || expression instanceof LocalTimestamp;
        }

        public Object applyOrElse(Object expression, scala.Function1 otherwise) {
            if (!isDefinedAt(expression)) {
                return otherwise.apply(expression);
            }
            Literal time = new Literal(Long.valueOf(now), DataTypes.TimestampType);
            return new Cast(time, ((Expression) expression).dataType(), scala.Option.apply("UTC"));
        }
    }

    public TreeNode apply(TreeNode plan) {
        String now = conf().getConfString("spark.weft.now", "");
        return now.isEmpty() ? plan
            : (TreeNode) ((LogicalPlan) plan)
                  .transformAllExpressionsWithSubqueries(new Replacement(Long.parseLong(now)));
    }
}
