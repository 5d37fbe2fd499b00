import type { LiveState, SessionSummary } from "../../wire.ts";
import type { FeedView } from "../feed.ts";

/** What each view of an online session is given. */
export interface SessionProps {
  session: SessionSummary;
  live: LiveState;
  feed: FeedView;
}
