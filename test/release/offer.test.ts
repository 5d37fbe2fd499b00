import { describe, expect, test } from "vitest";
import { PADDOCK } from "../support/world.ts";
import { fixtureText, releases } from "./fixtures.ts";
import { offerOf } from "./offer.ts";

describe.each(releases())("all that %s offered is still offered", (version) => {
  const offer = JSON.parse(fixtureText(version, "offer"));

  test.each(Object.keys(offer))(
    "%s",
    async (part) => {
      const [released, today] = [offer[part], await offerOf(PADDOCK, part)];
      const isRequirement = (fact) => fact.endsWith(": required");
      // An argument may become optional. An event's field may not, since readers count on it.
      const promised = part === "events" ? released : released.filter((fact) => !isRequirement(fact));
      expect(promised.length).toBeGreaterThan(0);
      expect(promised.filter((fact) => !today.includes(fact))).toEqual([]);

      // A newly required field would refuse the calls and the logs that were written for the release.
      const ownerExisted = (fact) => released.includes(fact.replace(/\.[^.]*$/, ": object"));
      const newlyRequired = today.filter((fact) => isRequirement(fact) && !released.includes(fact));
      expect(newlyRequired.filter(ownerExisted)).toEqual([]);
    },
    90_000,
  );
});
